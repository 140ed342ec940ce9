// Package kafkaclient is what the Kafka source and the Kafka sink share: how to reach a cluster, and what names a topic.
package kafkaclient

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/weirsql/weir/internal/connect"
)

// Plain is the default SASL mechanism.
const Plain = "PLAIN"

// Access is the keys for SASL and TLS. The form in RuleGo's editor is built from the tags.
type Access struct {
	Username    string `json:"username" label:"Username" desc:"Turns SASL on"`
	Password    string `json:"password" label:"Password"`
	Mechanism   string `json:"mechanism" label:"SASL mechanism" component:"{\"type\":\"select\",\"options\":[{\"label\":\"PLAIN\",\"value\":\"PLAIN\"},{\"label\":\"SCRAM-SHA-256\",\"value\":\"SCRAM-SHA-256\"},{\"label\":\"SCRAM-SHA-512\",\"value\":\"SCRAM-SHA-512\"}]}"`
	TLS         bool   `json:"tls" label:"TLS"`
	CAFile      string `json:"caFile" label:"CA file" desc:"The authority that signed the brokers' certificates, if the system does not know it"`
	CertFile    string `json:"certFile" label:"Certificate file" desc:"For brokers that demand a certificate of their clients"`
	CertKeyFile string `json:"certKeyFile" label:"Key file" desc:"That certificate's private key"`

	connect.TLSOptions `json:",squash"` //nolint:staticcheck // the option of RuleGo's decoder
}

// Options returns those of a client of the brokers in server, which are parted by commas.
// It reads the TLS files and reaches no broker. Its errors quote no password.
func (a Access) Options(server string, resolve connect.Resolver) ([]kgo.Opt, error) {
	brokers, brokersErr := parseBrokers(server)
	mechanisms, saslErr := a.sasl()
	encryption, tlsErr := a.encryption(resolve)
	if err := cmp.Or(brokersErr, saslErr, tlsErr); err != nil {
		return nil, err
	}
	options := []kgo.Opt{
		kgo.ClientID("weir"), kgo.DisableClientMetrics(),
		kgo.SeedBrokers(brokers...), kgo.SASL(mechanisms...), kgo.DialTLSConfig(encryption),
	}
	if err := kgo.ValidateOpts(options...); err != nil {
		return nil, fmt.Errorf("server: %w", err)
	}
	return options, nil
}

// Brokers returns the addresses in the key server.
func Brokers(server string) []string { return strings.Fields(strings.ReplaceAll(server, ",", " ")) }

func parseBrokers(server string) ([]string, error) {
	brokers := Brokers(server)
	if len(brokers) == 0 || strings.ContainsAny(server, "/@;") {
		return nil, errors.New("server must be host:port, or several parted by commas, with no scheme: TLS and SASL have the keys tls and username")
	}
	return brokers, nil
}

func (a Access) sasl() ([]sasl.Mechanism, error) {
	var mechanism sasl.Mechanism
	name, login := strings.ToUpper(cmp.Or(a.Mechanism, Plain)), scram.Auth{User: a.Username, Pass: a.Password}
	switch name {
	case Plain:
		mechanism = plain.Auth{User: a.Username, Pass: a.Password}.AsMechanism()
	case "SCRAM-SHA-256":
		mechanism = login.AsSha256Mechanism()
	case "SCRAM-SHA-512":
		mechanism = login.AsSha512Mechanism()
	default:
		return nil, fmt.Errorf("mechanism is %q, and must be PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512", a.Mechanism)
	}
	switch {
	case a.Username == "" && a.Password == "" && name == Plain:
		return nil, nil
	case a.Username == "" || a.Password == "":
		return nil, errors.New("SASL needs both username and password")
	}
	return []sasl.Mechanism{mechanism}, nil
}

// encryption is nil without TLS.
func (a Access) encryption(resolve connect.Resolver) (encryption *tls.Config, err error) {
	if a.TLS {
		encryption = new(tls.Config)
	}
	files := connect.TLSFiles{CAFile: a.CAFile, CertFile: a.CertFile, CertKeyFile: a.CertKeyFile}
	return encryption, cmp.Or(files.Apply(encryption, resolve), a.Apply(encryption))
}

// Ping returns why no broker answers. Unlike a request, it does not retry, so it fails at once.
func Ping(ctx context.Context, client *kgo.Client) error {
	err := client.Ping(ctx)
	switch {
	case errors.Is(err, io.EOF):
		return fmt.Errorf("the broker hung up, as it does when it stops or if TLS or SASL is not as it expects: %w", err)
	case err != nil:
		return fmt.Errorf("no broker answers: %w", err)
	}
	return nil
}
