package testserver

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// KafkaBroker is Apache Kafka in one process, which is both broker and controller.
// It makes a topic for any client that asks it to, and allows everything on a topic that has no ACL.
type KafkaBroker struct {
	// Address takes anyone.
	Address string
	// SecureAddress demands TLS, the Certificate, and the user weir with the Password, by PLAIN or SCRAM.
	SecureAddress string
	Certificate   Certificate
	// HiddenAddress takes anyone, but tells its clients that the broker is at AdvertisedAddress.
	// Nothing listens there, unless a test calls Relay.
	HiddenAddress, AdvertisedAddress string

	server *Server
	// overrides are arguments that follow the configuration.
	overrides []string
}

var sharedKafka struct {
	sync.Mutex
	broker *KafkaBroker
}

// Kafka returns the broker that a package's tests share, since a JVM takes seconds to start.
// The package's TestMain must call [StopShared].
func Kafka(tb testing.TB) *KafkaBroker {
	tb.Helper()
	sharedKafka.Lock()
	defer sharedKafka.Unlock()
	if sharedKafka.broker == nil {
		sharedKafka.broker = startKafka(untilStopShared{tb})
	}
	return sharedKafka.broker
}

// WhileDown stops the broker, calls a function, and starts the broker again with its data. The test must not be a parallel one.
func (k *KafkaBroker) WhileDown(tb testing.TB, meanwhile func()) {
	tb.Helper()
	k.server.tb = untilStopShared{tb}
	k.server.halt = syscall.SIGTERM // after a kill, the next start would wait for the old session to expire
	k.server.Stop()
	k.server.halt = os.Kill
	defer k.server.Start() // for the other tests, even if this one fails
	meanwhile()
}

// WhileKilled is WhileDown with no warning to the broker. Its next start waits for its
// former session to end, so its sessions are short from then on.
func (k *KafkaBroker) WhileKilled(tb testing.TB, meanwhile func()) {
	tb.Helper()
	k.server.tb = untilStopShared{tb}
	k.server.Stop()
	k.overrides = []string{"--override", "broker.session.timeout.ms=3000"}
	defer k.server.Start()
	meanwhile()
}

// Relay carries all that a client of AdvertisedAddress says and hears. One test at a time can have it.
func (k *KafkaBroker) Relay(tb testing.TB) *Relay {
	tb.Helper()
	return newRelayAt(tb, k.AdvertisedAddress, k.HiddenAddress)
}

func startKafka(tb testing.TB) *KafkaBroker {
	tb.Helper()
	java := kafkaJVM(tb)
	folder := tb.TempDir()
	k := &KafkaBroker{
		Address: FreeAddress(tb), SecureAddress: FreeAddress(tb), HiddenAddress: FreeAddress(tb), AdvertisedAddress: FreeAddress(tb),
		Certificate: newCertificate(tb, folder),
	}
	config := writeFile(tb, folder, "server.properties", k.properties(tb, folder))
	run(tb, java(folder, "kafka.tools.StorageTool", "format", "--config", config, "--cluster-id", "weir-test-cluster-0001",
		"--add-scram", "SCRAM-SHA-256=[name=weir,password="+Password+"]",
		"--add-scram", "SCRAM-SHA-512=[name=weir,password="+Password+"]"))
	k.server = &Server{tb: tb, ready: "Kafka Server started", halt: os.Kill}
	k.server.command = func() *exec.Cmd { return java(folder, append([]string{"kafka.Kafka", config}, k.overrides...)...) }
	k.server.Start()
	return k
}

// kafkaJVM returns what makes a command of one of Kafka's classes and its arguments. Temporary files go to the folder.
func kafkaJVM(tb testing.TB) func(folder string, args ...string) *exec.Cmd {
	tb.Helper()
	program := find(tb, "java", "apt-get install default-jre-headless maven")
	module, err := exec.Command("go", "env", "GOMOD").Output()
	require.NoError(tb, err)
	classpath, err := os.ReadFile(filepath.Join(filepath.Dir(strings.TrimSpace(string(module))), ".tools", "kafka.classpath"))
	if err == nil {
		_, err = os.Stat(filepath.SplitList(string(classpath))[0])
	}
	if err != nil {
		missing(tb, "Kafka", "mvn -q -f internal/testserver/kafka")
	}
	options := []string{
		"-classpath", string(classpath),
		// These spend the least processor time on a short life.
		"-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xms128m", "-Xmx512m", "-XX:-UsePerfData",
		"-XX:+UnlockDiagnosticVMOptions", "-XX:-BytecodeVerificationRemote",
		"-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-Dorg.slf4j.simpleLogger.log.kafka.server.KafkaRaftServer=info",
	}
	return func(folder string, args ...string) *exec.Cmd {
		return exec.Command(program, slices.Concat(options, []string{"-Djava.io.tmpdir=" + folder}, args)...)
	}
}

func (k *KafkaBroker) properties(tb testing.TB, folder string) string {
	tb.Helper()
	key, err := os.ReadFile(k.Certificate.KeyFile)
	require.NoError(tb, err)
	certificate, err := os.ReadFile(k.Certificate.File)
	require.NoError(tb, err)
	controller := FreeAddress(tb)
	const scramLogin = "org.apache.kafka.common.security.scram.ScramLoginModule required;"
	return strings.Join([]string{
		"process.roles=broker,controller",
		"node.id=1",
		"log.dirs=" + filepath.Join(folder, "data"),
		"controller.quorum.voters=1@" + controller,
		"controller.listener.names=CONTROLLER",
		"inter.broker.listener.name=OPEN",
		fmt.Sprintf("listeners=OPEN://%s,SECURE://%s,HIDDEN://%s,CONTROLLER://%s", k.Address, k.SecureAddress, k.HiddenAddress, controller),
		fmt.Sprintf("advertised.listeners=OPEN://%s,SECURE://%s,HIDDEN://%s", k.Address, k.SecureAddress, k.AdvertisedAddress),
		"listener.security.protocol.map=OPEN:PLAINTEXT,SECURE:SASL_SSL,HIDDEN:PLAINTEXT,CONTROLLER:PLAINTEXT",

		"ssl.keystore.type=PEM",
		"ssl.keystore.location=" + writeFile(tb, folder, "keystore.pem", string(key)+string(certificate)),
		"ssl.truststore.type=PEM",
		"ssl.truststore.location=" + k.Certificate.File,
		"listener.name.secure.ssl.client.auth=required",
		"sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512",
		`listener.name.secure.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required user_weir="` + Password + `";`,
		"listener.name.secure.scram-sha-256.sasl.jaas.config=" + scramLogin,
		"listener.name.secure.scram-sha-512.sasl.jaas.config=" + scramLogin,
		"authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer",
		"allow.everyone.if.no.acl.found=true",

		// One broker holds Kafka's own topics.
		"offsets.topic.replication.factor=1",
		"offsets.topic.num.partitions=1",
		"transaction.state.log.replication.factor=1",
		"transaction.state.log.min.isr=1",
		"transaction.state.log.num.partitions=1",

		// A test can leave a transaction hanging, by writing to a partition that it has not added.
		"transaction.partition.verification.enable=false",

		// It is small and quick, and a busy machine does not cost it its session.
		"num.network.threads=1",
		"num.io.threads=4",
		"log.cleaner.dedupe.buffer.size=2097152",
		"log.cleaner.backoff.ms=200",
		"group.initial.rebalance.delay.ms=0",
		"group.min.session.timeout.ms=1000",
		"controller.quorum.append.linger.ms=1",
		"broker.heartbeat.interval.ms=500",
		"broker.session.timeout.ms=60000",
	}, "\n")
}
