package streams_test

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"

	"millrace/domain"
	"millrace/internal/hubtest"
	"millrace/internal/wire"
)

// natsServer is a nats-server process with the stream SHOP. The hub reaches it through the gate, whose port outlasts restarts.
type natsServer struct {
	t *testing.T
	*gate
	folder  string
	options []nats.Option
	process *exec.Cmd
	address atomic.Pointer[string]
	client  nats.JetStreamContext
}

func natsProgram(t *testing.T) string {
	for _, name := range []string{"nats-server", "/usr/sbin/nats-server"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	if os.Getenv("CI") != "" {
		t.Fatal("nats-server is not installed")
	}
	t.Skip("nats-server is not installed")
	return ""
}

func newNATS(t *testing.T, settings string, options ...nats.Option) *natsServer {
	n := &natsServer{t: t, gate: newGate(t), folder: t.TempDir(), options: options}
	settings += fmt.Sprintf("\nlisten: \"127.0.0.1:-1\"\njetstream: {store_dir: %q}\n", n.folder)
	must(t, os.WriteFile(filepath.Join(n.folder, "nats.conf"), []byte(settings), 0o600))
	n.start()
	t.Cleanup(n.kill)
	n.addStream(nats.LimitsPolicy)
	go func() {
		for client, err := n.Accept(); err == nil; client, err = n.Accept() {
			go relay(client, *n.address.Load())
		}
	}()
	return n
}

func relay(client net.Conn, address string) {
	defer client.Close()
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	go func() {
		defer server.Close()
		_, _ = io.Copy(server, client) // until either side hangs up
	}()
	_, _ = io.Copy(client, server) // likewise
}

var natsReady = regexp.MustCompile(`(?s)client connections on (\S+).*Server is ready`)

func (n *natsServer) start() {
	log, err := os.CreateTemp(n.folder, "log")
	must(n.t, err)
	defer log.Close()
	n.process = exec.Command(natsProgram(n.t), "--config", filepath.Join(n.folder, "nats.conf"))
	n.process.Stderr = log
	must(n.t, n.process.Start())
	hubtest.Eventually(n.t, "NATS is ready", func() bool {
		text, err := os.ReadFile(log.Name())
		must(n.t, err)
		match := natsReady.FindStringSubmatch(string(text))
		if match != nil {
			n.address.Store(&match[1])
		}
		return match != nil
	})
	conn, err := nats.Connect(*n.address.Load(), append(n.options, nats.NoReconnect())...)
	must(n.t, err)
	n.t.Cleanup(conn.Close)
	n.client, err = conn.JetStream()
	must(n.t, err)
}

func (n *natsServer) kill() {
	_ = n.process.Process.Kill() // it may have ended already
	_ = n.process.Wait()
}

func (n *natsServer) addStream(retention nats.RetentionPolicy) {
	_, err := n.client.AddStream(&nats.StreamConfig{Name: "SHOP", Subjects: []string{"outbox.>"}, MaxMsgSize: largestRecord, Retention: retention})
	must(n.t, err)
}

func (n *natsServer) publish(subject string, bodies ...string) {
	for _, body := range bodies {
		_, err := n.client.Publish(subject, []byte(body))
		must(n.t, err)
	}
}

func (n *natsServer) settings(subject string) string {
	return fmt.Sprintf("kind: nats, subject: %q, url: 'nats://%s'", subject, n.Addr())
}

func natsSender(t *testing.T) sender { return newNATS(t, "").receiver().sender }

func (n *natsServer) receiver() receiver {
	return receiver{awaitStored: n.awaitStored, sender: sender{
		settings: n.settings("outbox.orders"), silence: n.silence, idForm: `SHOP/3@\d{19}`,
		cut: func() {
			n.cut()
			must(n.t, n.process.Process.Signal(os.Interrupt))
			_ = n.process.Wait() // its exit code varies with its version
		},
		restore: func() {
			n.start()
			n.restore()
		},
		write: func(bodies ...string) {
			n.publish("outbox.other", `"not for the hub"`)
			n.publish("outbox.orders", bodies...)
		},
		awaitDrained: func() {
			hubtest.Eventually(n.t, "every message is acknowledged", func() bool {
				info, err := n.client.ConsumerInfo("SHOP", "millrace-shop")
				must(n.t, err)
				return info.NumPending == 0 && info.NumAckPending == 0
			})
		},
	}}
}

func (n *natsServer) awaitStored(count int) (stored []published) {
	hubtest.Eventually(n.t, fmt.Sprintf("the stream has %d messages", count), func() bool {
		for {
			m, err := n.client.GetMsg("SHOP", uint64(len(stored)+1))
			if errors.Is(err, nats.ErrMsgNotFound) {
				return len(stored) >= count
			}
			must(n.t, err)
			header := http.Header{}
			for name := range m.Header {
				header.Set(name, m.Header.Get(name))
			}
			stored = append(stored, published{string(m.Data), m.Header.Get(nats.MsgIdHdr), header})
		}
	})
	return stored
}

func TestNATSStoresARepeatedCallOnce(t *testing.T) {
	t.Parallel()
	r := newNATS(t, "").receiver()
	hub := hubtest.Start(t, flowTo(r.settings+", timeout: 2s", ""))
	hub.AwaitState(hub.Send("orders", orders(1, 1)[0]), domain.Completed)
	r.silence()
	hub.AwaitState(hub.Send("orders", orders(2, 2)[0]), domain.Completed)
	hub.AwaitEvents("step.failed", 1)
	stored := r.awaitStored(2)
	want(t, "the number stored, and the id", []string{fmt.Sprint(len(stored)), stored[1].key}, "2", stored[1].header.Get("Idempotency-Key"))
}

func TestNATSKeepsOrderWhenDeliveriesGoAstray(t *testing.T) {
	t.Parallel()
	n, erp := newNATS(t, ""), hubtest.NewBackend(t, nil)
	must(t, n.client.DeleteStream("SHOP"))
	n.addStream(nats.WorkQueuePolicy)
	hub := hubtest.Start(t, sourceTo(erp, n.settings("outbox.*"), `keep_headers: [Nats-Subject], group: '$headers["Nats-Subject"]'`))
	awaitSource(t, hub, wire.SourceActive)
	// As a frozen node would, this takes its share of the deliveries and answers none.
	frozen, err := n.client.QueueSubscribeSync("outbox.*", "millrace-shop", nats.Bind("SHOP", "millrace-shop"))
	must(t, err)
	_, err = n.client.AccountInfo() // a round trip, after which the server knows of it
	must(t, err)
	n.publish("outbox.north", orders(1, 60)...)
	want(t, "delivered", bodiesOf(erp.AwaitCalls(60)), orders(1, 60)...)
	if astray, _, _ := frozen.Pending(); astray == 0 {
		t.Fatal("no delivery went astray")
	}
	must(t, frozen.Unsubscribe())
	n.receiver().awaitDrained()
	wantOrders(t, hub, erp, 60)
}

func TestAStreamMadeAnewIsNotTakenForTheOldOne(t *testing.T) {
	t.Parallel()
	n, erp := newNATS(t, ""), hubtest.NewBackend(t, nil)
	hub := hubtest.Start(t, sourceTo(erp, n.settings("outbox.>"), "group: .customer"))
	n.publish("outbox.orders", orders(1, 3)...)
	hub.AwaitCompleted("orders", 3)
	must(t, n.client.DeleteStream("SHOP"))
	n.addStream(nats.LimitsPolicy)
	n.publish("outbox.orders", orders(4, 6)...)
	wantOrders(t, hub, erp, 6)

	hub.Reload(sourceTo(erp, n.settings("outbox.returns"), "group: .customer"))
	hubtest.WantText(t, awaitSource(t, hub, wire.SourceSuspended).Cause, "another subject")
}

func TestNATSSignsInOverTLS(t *testing.T) {
	t.Parallel()
	certificate, folder := newCertificate(t), t.TempDir()
	must(t, os.WriteFile(filepath.Join(folder, "both.pem"), []byte(certificate.cert+certificate.key), 0o600))
	n := newNATS(t, fmt.Sprintf(`
		tls: {cert_file: %[1]q, key_file: %[1]q}
		authorization: {users: [{user: ana, password: %[2]q}, {user: guest, password: %[2]q, permissions: {publish: {deny: ">"}}}]}`,
		filepath.Join(folder, "both.pem"), password), nats.Secure(certificate.client), nats.UserInfo("ana", password))
	as := func(user string) string {
		return strings.Replace(n.settings("outbox.orders"), "nats://", "tls://", 1) + fmt.Sprintf(", tls: {ca: %q}, user: %s, password: %s", certificate.cert, user, password)
	}
	roundTrip(t, as("ana"))
	wantHalt(t, as("nobody"))
	hub := hubtest.Start(t, flowTo(as("guest"), ""))
	hubtest.WantText(t, hub.AwaitEntry(hub.Send("orders", orders(1, 1)[0]), domain.KindExhausted).Cause, "Permissions Violation")
}

func TestNATSSignsInWithAToken(t *testing.T) {
	t.Parallel()
	n := newNATS(t, fmt.Sprintf("authorization: {token: %q}", password), nats.Token(password))
	roundTrip(t, n.settings("outbox.orders")+", token: "+password)
}

func TestNATSSignsInWithACredentialsFile(t *testing.T) {
	t.Parallel()
	text := func(value string, err error) string {
		must(t, err)
		return value
	}
	pair := func(key nkeys.KeyPair, err error) (nkeys.KeyPair, string) {
		must(t, err)
		return key, text(key.PublicKey())
	}
	operator, operatorID := pair(nkeys.CreateOperator())
	account, accountID := pair(nkeys.CreateAccount())
	_, systemID := pair(nkeys.CreateAccount())
	user, userID := pair(nkeys.CreateUser())
	claims := jwt.NewAccountClaims(accountID)
	claims.Limits.DiskStorage = jwt.NoLimit
	seed, err := user.Seed()
	must(t, err)
	credentials, err := jwt.FormatUserConfig(text(jwt.NewUserClaims(userID).Encode(account)), seed)
	must(t, err)
	file := filepath.Join(t.TempDir(), "hub.creds")
	must(t, os.WriteFile(file, credentials, 0o600))
	n := newNATS(t, fmt.Sprintf("operator: %q\nsystem_account: %s\nresolver: MEMORY\nresolver_preload: {%s: %q, %s: %q}",
		text(jwt.NewOperatorClaims(operatorID).Encode(operator)), systemID,
		accountID, text(claims.Encode(operator)), systemID, text(jwt.NewAccountClaims(systemID).Encode(operator))), nats.UserCredentials(file))
	roundTrip(t, n.settings("outbox.orders")+fmt.Sprintf(`, credentials: "${file:%s}"`, file))
}
