// Kfake serves franz-go's fake Kafka cluster until it is interrupted. It has the topic t, of two partitions.
package main

import (
	"crypto/tls"
	"crypto/x509"
	"flag"
	"log"
	"net"
	"net/netip"
	"os"
	"os/signal"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
)

var (
	listen       = flag.String("listen", "127.0.0.1:9092", "the first broker's address")
	advertise    = flag.String("advertise", "", "the address that it claims to have")
	brokers      = flag.Int("brokers", 2, "the number of brokers")
	data         = flag.String("data", "", "a folder that keeps topics and groups through a restart")
	certificate  = flag.String("certificate", "", "turns TLS on, and is demanded of clients too")
	key          = flag.String("key", "", "the certificate's key")
	password     = flag.String("password", "", "turns SASL on, for the user me")
	refuseCommit = flag.Bool("refuse-first-commit", false, "answers the first commit with an error")
)

func main() {
	flag.Parse()
	interrupted := make(chan os.Signal, 1)
	signal.Notify(interrupted, os.Interrupt)
	cluster := kfake.MustCluster(options()...)
	defer cluster.Close()
	if *refuseCommit {
		cluster.ControlKey(kmsg.OffsetCommit.Int16(), refuse)
	}
	log.Print("listening")
	<-interrupted
}

func options() []kfake.Opt {
	all := []kfake.Opt{
		kfake.NumBrokers(*brokers), kfake.SeedTopics(2, "t"), kfake.ListenFn(listenAsTold), kfake.DataDir(*data),
		kfake.BrokerConfigs(map[string]string{"message.max.bytes": "100000000"}),
	}
	if *certificate != "" {
		pair, err := tls.LoadX509KeyPair(*certificate, *key)
		if err != nil {
			log.Fatal(err)
		}
		config := &tls.Config{Certificates: []tls.Certificate{pair}, ClientCAs: x509.NewCertPool(), ClientAuth: tls.RequireAndVerifyClientCert}
		config.ClientCAs.AddCert(pair.Leaf)
		all = append(all, kfake.TLS(config))
	}
	if *password != "" {
		all = append(all, kfake.EnableSASL())
		for _, mechanism := range []string{"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"} {
			all = append(all, kfake.Superuser(mechanism, "me", *password))
		}
	}
	return all
}

// listenAsTold leaves the later brokers on ports of the system's choosing.
func listenAsTold(network, address string) (net.Listener, error) {
	if *listen != "" {
		address, *listen = *listen, ""
	}
	listener, err := net.Listen(network, address)
	if *advertise != "" {
		listener = misaddressed{listener}
	}
	return listener, err
}

type misaddressed struct{ net.Listener }

func (misaddressed) Addr() net.Addr {
	return net.TCPAddrFromAddrPort(netip.MustParseAddrPort(*advertise))
}

func refuse(request kmsg.Request) (_ kmsg.Response, _ error, handled bool) {
	asked, response := request.(*kmsg.OffsetCommitRequest).Topics[0], request.ResponseKind().(*kmsg.OffsetCommitResponse)
	response.Topics = []kmsg.OffsetCommitResponseTopic{{
		Topic: asked.Topic, TopicID: asked.TopicID,
		Partitions: []kmsg.OffsetCommitResponseTopicPartition{{ErrorCode: kerr.InvalidCommitOffsetSize.Code}},
	}}
	return response, nil, true
}
