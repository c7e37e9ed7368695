package config

import (
	"regexp"
	"strings"

	"github.com/nats-io/nkeys"
)

// KindNATS publishes to a subject that a JetStream stream keeps.
const KindNATS BackendKind = "nats"

func init() {
	sourceKinds[string(KindNATS)] = sourceKind{
		keys: func(v values) keys { return withConsumerKeys(natsKeys(v)) }, decode: decodeNATSSource,
	}
}

// NATS is a subject of a cluster. At most one way to sign in is set.
type NATS struct {
	Broker
	Subject     string
	Token       Secret
	Credentials Secret // the text of a .creds file
}

// NATSSource reads a subject, which may hold wildcards, through a durable consumer.
type NATSSource struct {
	*NATS
	Consumer    string
	ContentType string
}

func natsKind() backendKind {
	return backendKind{
		name: KindNATS, shares: []string{"tls"}, keys: natsKeys,
		decode: func(b *Backend, f field) {
			n := b.readNATS(f)
			if b.Settings = n; strings.ContainsAny(n.Subject, "*>") {
				f.get("subject").failOnce("holds a wildcard, which cannot be published to", "name one subject, like orders.taxed")
			}
		},
		verb: "PUBLISH", sharesInCalls: []string{"headers", "body"}, takesEvents: true,
	}
}

func natsKeys(values) keys {
	all := brokerKeys()
	all["subject"] = textSchema("NATS, required. A subject that a JetStream stream keeps; a source's may hold * and >.")
	all["token"] = textSchema("NATS. A token to sign in with.")
	all["credentials"] = textSchema("NATS. A .creds file, as ${file:PATH}.")
	return all
}

var (
	natsSubject  = regexp.MustCompile(`^(([^\s.*>]+|\*)\.)*([^\s.*>]+|[*>])$`)
	natsConsumer = regexp.MustCompile(`^[A-Za-z0-9_-]+$`)
)

func (b *Backend) readNATS(f field) *NATS {
	n := &NATS{
		Broker: b.readBroker(f, brokerSchemes{plain: "nats", encrypted: "tls", port: "4222"}),
		Token:  b.readCredential(f.get("token")), Credentials: b.readCredential(f.get("credentials")),
	}
	var written bool
	if n.Subject, written = f.get("subject").required("name the subject, like orders.new").text(); written && !natsSubject.MatchString(n.Subject) {
		f.get("subject").fail("is not a subject", "write words without spaces, joined by dots, like orders.new")
	}
	if !n.Credentials.IsZero() {
		if _, _, err := n.UserJWT(); err != nil {
			f.get("credentials").fail("is not the text of a .creds file", `give the file's text, not its path: write "${file:PATH}"`)
		}
	}
	first := ""
	for _, way := range []string{"user", "token", "credentials"} {
		if f.get(way).set() && first != "" {
			f.get(way).failOnce("is a second way to sign in, beside "+first, "keep one")
		} else if f.get(way).set() {
			first = way
		}
	}
	return n
}

// UserJWT reads Credentials.
func (n *NATS) UserJWT() (jwt string, key nkeys.KeyPair, err error) {
	text := n.Credentials.Reveal() + "\n"
	if key, err = nkeys.ParseDecoratedUserNKey([]byte(text)); err != nil {
		return "", nil, err
	}
	jwt, err = nkeys.ParseDecoratedJWT([]byte(text))
	return jwt, key, err
}

func decodeNATSSource(f field, s *Source) SourceSettings {
	n := &NATSSource{
		NATS:        readAsBackend(f, s, (*Backend).readNATS),
		Consumer:    f.get("consumer").textOr("millrace-" + strings.ReplaceAll(s.Name, ".", "_")),
		ContentType: decodeContentType(f.get("content_type")),
	}
	if f.get("consumer").set() && !natsConsumer.MatchString(n.Consumer) {
		f.get("consumer").failOnce("is not the name of a consumer", "use only letters, digits, _ and -")
	}
	return n
}

func (n *NATS) describe(o object) {
	n.Broker.describe(o)
	o["subject"] = n.Subject
	o.putIf(!n.Token.IsZero(), "token", Hidden)
	o.putIf(!n.Credentials.IsZero(), "credentials", Hidden)
}

func (n *NATSSource) describe(o object) {
	n.NATS.describe(o)
	delete(o, "poll")
	o["consumer"] = n.Consumer
	o.putIf(n.ContentType != "", "content_type", n.ContentType)
}
