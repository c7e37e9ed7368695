package config

import (
	"cmp"
	"net"
	"net/url"
	"slices"
	"strings"
)

// Broker says how to reach, and sign in at, a cluster of Kafka or NATS.
type Broker struct {
	Hosts          []string // HOST:PORT
	TLS            *TLS     // nil for none
	User, Password Secret
}

// brokerSchemes are those of one kind's url.
type brokerSchemes struct{ plain, encrypted, port string }

func brokerKeys() keys {
	return keys{
		"user":     textSchema("The name to sign in with."),
		"password": textSchema("The password, best given as ${NAME}."),
	}
}

// readBroker reads url, tls and [brokerKeys]. The url lists hosts after one scheme.
func (b *Backend) readBroker(f field, schemes brokerSchemes) (broker Broker) {
	example := schemes.plain + "://one.example.com:" + schemes.port + ",two.example.com:" + schemes.port
	written := f.get("url").required("add the servers' address, like url: " + example)
	address, ok := b.readFilled(written)
	b.URL, b.TLS = address, b.readTLS(f.get("tls"))
	broker.User, _ = b.readFilled(f.get("user"))
	broker.Password = b.readCredential(f.get("password"))
	if f.get("user").set() || f.get("password").set() {
		f.get("user").required("add the name that the password belongs to")
		f.get("password").required(`add it, like password: "${PASSWORD}"`)
	}
	scheme, hosts, _ := strings.Cut(address.Reveal(), "://")
	switch {
	case !ok:
		return broker
	case scheme == schemes.encrypted:
		broker.TLS = cmp.Or(b.TLS, &TLS{})
	case scheme != schemes.plain:
		written.fail("does not start with "+schemes.plain+":// or "+schemes.encrypted+"://", "write it like "+example)
		return broker
	case b.TLS != nil:
		f.get("tls").fail("has no effect on a "+schemes.plain+":// address", "use "+schemes.encrypted+"://, or remove tls")
	}
	if strings.Contains(hosts, "@") {
		written.fail("holds a user", "give it under user and password")
		return broker
	}
	for host := range strings.SplitSeq(strings.TrimSuffix(hosts, "/"), ",") {
		host = strings.TrimPrefix(strings.TrimSpace(host), scheme+"://")
		parsed, err := url.Parse("tcp://" + host)
		if err != nil || parsed.Host != host || parsed.Hostname() == "" || !validPort(parsed.Port()) {
			written.failOnce("is not a list of hosts and ports", "write it like "+example)
			continue
		}
		broker.Hosts = append(broker.Hosts, net.JoinHostPort(parsed.Hostname(), cmp.Or(parsed.Port(), schemes.port)))
	}
	return broker
}

func (b *Broker) describe(o object) {
	o.putIf(!b.User.IsZero(), "user", Hidden)
	o.putIf(!b.Password.IsZero(), "password", Hidden)
	if b.TLS != nil && *b.TLS != (TLS{}) {
		o["tls"] = b.TLS.describe()
	}
}

// readAsBackend reads the keys that a source shares with the backend of its kind.
func readAsBackend[T any](f field, s *Source, read func(*Backend, field) T) T {
	var holder Backend
	settings := read(&holder, f)
	s.URL, s.Substituted = holder.URL, slices.Concat(s.Substituted, holder.Substituted)
	f.get("poll").forbidden("means nothing to a source of kind "+s.Kind, "remove it; records are taken as they come")
	return settings
}

// withConsumerKeys adds what every broker's source has.
func withConsumerKeys(own keys) keys {
	own["tls"], own["content_type"] = tlsSchema(), contentTypeSchema()
	own["consumer"] = textSchema("Kafka's consumer group, or NATS's durable consumer. Default: millrace- and the source's name.")
	return own
}
