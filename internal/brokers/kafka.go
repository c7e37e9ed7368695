package brokers

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/IBM/sarama"
	"github.com/xdg-go/scram"

	"millrace/internal/config"
)

// KafkaSettings replaces those of sarama's defaults that can lose records or invent them.
func KafkaSettings(k *config.Kafka, timeout time.Duration) (_ *sarama.Config, err error) {
	c := sarama.NewConfig()
	c.ClientID = "millrace"
	c.Net.DialTimeout, c.Net.ReadTimeout, c.Net.WriteTimeout = timeout, timeout, timeout
	c.Metadata.Full, c.Metadata.RefreshFrequency = false, time.Minute
	c.Metadata.AllowAutoTopicCreation = false // a misspelt topic must not swallow messages
	c.Metadata.Retry.Max = 1

	c.Producer.RequiredAcks, c.Producer.Timeout = sarama.WaitForAll, timeout
	c.Producer.Return.Successes = true
	c.Producer.Retry.Max = 0                              // the hub repeats calls, and knows which may be repeated
	c.Producer.Partitioner = sarama.NewMurmur2Partitioner // as Java's client does

	c.Consumer.Return.Errors = true
	c.Consumer.Offsets.Initial = sarama.OffsetOldest
	c.Consumer.IsolationLevel = sarama.ReadCommitted

	if c.Net.TLS.Config, err = tlsOf(&k.Broker); err != nil {
		return nil, err
	}
	c.Net.TLS.Enable = k.TLS != nil
	sasl := &c.Net.SASL
	sasl.Enable, sasl.User, sasl.Password = k.SASL != "", k.User.Reveal(), k.Password.Reveal()
	switch k.SASL {
	case config.SASLScram256:
		sasl.Mechanism, sasl.SCRAMClientGeneratorFunc = sarama.SASLTypeSCRAMSHA256, scramWith(scram.SHA256)
	case config.SASLScram512:
		sasl.Mechanism, sasl.SCRAMClientGeneratorFunc = sarama.SASLTypeSCRAMSHA512, scramWith(scram.SHA512)
	default:
		sasl.Mechanism = sarama.SASLTypePlaintext
	}
	return c, nil
}

type scramClient struct {
	hash scram.HashGeneratorFcn
	*scram.ClientConversation
}

func scramWith(hash scram.HashGeneratorFcn) func() sarama.SCRAMClient {
	return func() sarama.SCRAMClient { return &scramClient{hash: hash} }
}

func (s *scramClient) Begin(user, password, authzID string) error {
	client, err := s.hash.NewClient(user, password, authzID)
	if err != nil { // its text quotes the password
		return fmt.Errorf("SCRAM does not allow a character of the user or password: %w", sarama.ErrSASLAuthenticationFailed)
	}
	s.ClientConversation = client.NewConversation()
	return nil
}

// CheckKafka signs in, and counts the topic's partitions.
func CheckKafka(ctx context.Context, k *config.Kafka, settings *sarama.Config) (int, error) {
	return Await(ctx, func() (int, error) {
		client, err := sarama.NewClient(k.Hosts, settings)
		if err != nil {
			return 0, err
		}
		defer client.Close()
		partitions, err := client.Partitions(k.Topic)
		return len(partitions), err
	}, func(int) {})
}

// KafkaRefusal returns nil unless err says that nothing was done.
func KafkaRefusal(k *config.Kafka, err error) *Refusal {
	if _, tooLarge := errors.AsType[sarama.ConfigurationError](err); tooLarge { // all other settings are fixed above
		err = sarama.ErrMessageSizeTooLarge
	}
	switch code, _ := errors.AsType[sarama.KError](err); code {
	case sarama.ErrSASLAuthenticationFailed:
		return &Refusal{SignIn, "the broker refused the user or password", "Correct user and password."}
	case sarama.ErrUnsupportedSASLMechanism, sarama.ErrIllegalSASLState:
		return &Refusal{SignIn, fmt.Sprintf("the broker does not offer SASL %s on this port", k.SASL), "Set sasl to a way that it offers, and check the port in url."}
	case sarama.ErrTopicAuthorizationFailed, sarama.ErrClusterAuthorizationFailed:
		return &Refusal{Forbidden, "the user may not use the topic " + k.Topic, "Grant Describe on it, and Read to a source or Write to a backend."}
	case sarama.ErrGroupAuthorizationFailed:
		return &Refusal{Forbidden, "the user may not join the consumer group", "Grant Read on the group, or name another under consumer."}
	case sarama.ErrUnknownTopicOrPartition, sarama.ErrInvalidTopic:
		return &Refusal{Away, "there is no topic " + k.Topic, "Create it, or correct topic."}
	case sarama.ErrLeaderNotAvailable, sarama.ErrNotEnoughReplicas:
		return &Refusal{Away, "too few of the brokers that keep " + k.Topic + " are running", "Bring the cluster's brokers back."}
	case sarama.ErrMessageSizeTooLarge, sarama.ErrMessageSetSizeTooLarge:
		return &Refusal{BadRecord, "the record is larger than the topic " + k.Topic + " allows", "Send less, or raise the topic's max.message.bytes."}
	case sarama.ErrInvalidRecord:
		return &Refusal{BadRecord, "the broker finds the record invalid for the topic " + k.Topic, "A compacted topic needs a key: give the flow a group, or the step a partition_key."}
	default:
		return nil
	}
}
