package config

import (
	"regexp"
)

// KindKafka publishes to a topic.
const KindKafka BackendKind = "kafka"

func init() {
	sourceKinds[string(KindKafka)] = sourceKind{keys: kafkaSourceKeys, decode: decodeKafkaSource}
}

// Kafka is one topic of a cluster.
type Kafka struct {
	Broker
	Topic string
	SASL  SASL // empty without a user
}

// SASL is a way to sign in at Kafka.
type SASL string

// The ways.
const (
	SASLPlain    SASL = "plain"
	SASLScram256 SASL = "scram-sha-256"
	SASLScram512 SASL = "scram-sha-512"
)

// KafkaSource reads a topic as a consumer group.
type KafkaSource struct {
	*Kafka
	Consumer       string
	ContentType    string
	SkipTombstones bool
}

func kafkaKind() backendKind {
	return backendKind{
		name: KindKafka, shares: []string{"tls"}, keys: kafkaKeys,
		decode: func(b *Backend, f field) { b.Settings = b.readKafka(f) },
		verb:   "PUBLISH", sharesInCalls: []string{"headers", "body"}, takesEvents: true,
		callKeys: []callKey{{name: "partition_key", form: FormExpression, about: "jq: the record's key. Default: the message's group."}},
	}
}

func kafkaKeys(v values) keys {
	all := brokerKeys()
	all["topic"] = topicSchema()
	all["sasl"] = v.word("Kafka. How user and password are sent. Default: plain.", string(SASLPlain), string(SASLScram256), string(SASLScram512))
	return all
}

func kafkaSourceKeys(v values) keys {
	all := withConsumerKeys(kafkaKeys(v))
	all["skip_tombstones"] = v.boolean("Kafka. Pass over records without a value, instead of putting them in the inbox.")
	return all
}

var kafkaTopic = regexp.MustCompile(`^[A-Za-z0-9._-]{1,249}$`)

func (b *Backend) readKafka(f field) *Kafka {
	k := &Kafka{Broker: b.readBroker(f, brokerSchemes{plain: "kafka", encrypted: "kafka+tls", port: "9092"})}
	var written bool
	if k.Topic, written = f.get("topic").required("name the topic").text(); written && !kafkaTopic.MatchString(k.Topic) {
		f.get("topic").fail("is not the name of a Kafka topic", "name one topic, in letters, digits and . _ -")
	}
	if f.get("sasl").set() {
		f.get("user").required("add user and password, or remove sasl")
	}
	if f.get("user").set() || f.get("sasl").set() {
		k.SASL = oneOf(f.get("sasl"), SASLPlain, SASLPlain, SASLScram256, SASLScram512)
	}
	return k
}

func decodeKafkaSource(f field, s *Source) SourceSettings {
	k := &KafkaSource{
		Kafka:          readAsBackend(f, s, (*Backend).readKafka),
		Consumer:       f.get("consumer").textOr("millrace-" + s.Name),
		ContentType:    decodeContentType(f.get("content_type")),
		SkipTombstones: f.get("skip_tombstones").boolean(false),
	}
	if k.Consumer == "" {
		f.get("consumer").failOnce("is empty", "name a consumer group, or remove the key")
	}
	return k
}

func (k *Kafka) describe(o object) {
	k.Broker.describe(o)
	o["topic"] = k.Topic
	o.putIf(k.SASL != "", "sasl", k.SASL)
}

func (k *KafkaSource) describe(o object) {
	k.Kafka.describe(o)
	delete(o, "poll")
	o["consumer"], o["skip_tombstones"] = k.Consumer, k.SkipTombstones
	o.putIf(k.ContentType != "", "content_type", k.ContentType)
}
