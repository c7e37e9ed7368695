package config

import (
	"regexp"
	"strings"
	"time"

	"millrace/internal/document"
)

func init() {
	sourceKinds["table"] = sourceKind{keys: tableKeys, decode: decodeTable, poll: time.Second}
	sourceKinds["watermill"] = sourceKind{keys: watermillKeys, decode: decodeWatermill, poll: time.Second}
}

// TableSource is an outbox table in a sender's PostgreSQL database.
type TableSource struct {
	Table       []string // its name, after that of its schema if one is given
	Flag        string   // the column that holds N, Y or E; empty in the Debezium layout, whose rows are deleted
	Payload     string   // the column that is the message; empty for the whole row
	Key         []string // empty for the primary key
	OrderBy     []string // empty for the order of writing
	ContentType string   // empty leaves it to the payload's type
}

// WatermillSource is a topic that a watermill-sql Publisher writes to PostgreSQL.
type WatermillSource struct {
	Topic       string
	ContentType string
}

const (
	layoutFlag     = "flag"
	layoutDebezium = "debezium"
)

func tableKeys(v values) keys {
	column := textSchema("A column's name.")
	return keys{
		"table":        textSchema("Table, required. Its name, or SCHEMA.NAME, in the case that the database keeps."),
		"layout":       v.word("Table. debezium deletes each row once it is taken. Default: flag.", layoutFlag, layoutDebezium),
		"flag":         textSchema("Table. The column that holds N (new), Y (taken) or E (unreadable)."),
		"payload":      textSchema("Table. The column that is the message. Default: the whole row; in the Debezium layout, payload."),
		"key":          listSchema("Table. The columns that tell rows apart. Default: the primary key.", column),
		"order_by":     listSchema("Table. The columns that rows are taken in the order of. Default: a serial column, else the transaction.", column),
		"content_type": contentTypeSchema(),
	}
}

func watermillKeys(values) keys {
	return keys{"topic": topicSchema(), "content_type": contentTypeSchema()}
}

func topicSchema() *schema { return textSchema("Kafka and Watermill, required. The topic's name.") }

func contentTypeSchema() *schema {
	return textSchema("Tables and topics. What every record is. Default: what its Content-Type header says, else application/json.")
}

func decodeContentType(f field) string {
	contentType := f.textOr("")
	if f.set() && !document.Supported(contentType) {
		f.failOnce("is not a type that the hub reads", "write application/json, application/x-ndjson or application/xml")
	}
	return contentType
}

func (s *Source) readDatabaseURL(f field) {
	const example = `"postgres://USER:${PASSWORD}@db.example.com/shop"`
	address, ok := s.readSecret(f.required("add the database's address, like url: " + example))
	if s.URL = address; ok && !strings.HasPrefix(address.Reveal(), "postgres://") && !strings.HasPrefix(address.Reveal(), "postgresql://") {
		f.fail("does not start with postgres://", "write it like "+example)
	}
}

func decodeTable(f field, s *Source) SourceSettings {
	s.readDatabaseURL(f.get("url"))
	t := &TableSource{
		Table:       strings.SplitN(f.get("table").required("name the table, like table: public.outbox").textOr(""), ".", 2),
		Flag:        f.get("flag").textOr(""),
		Payload:     f.get("payload").textOr(""),
		Key:         f.get("key").texts(),
		OrderBy:     f.get("order_by").texts(),
		ContentType: decodeContentType(f.get("content_type")),
	}
	// Deleting rows is never a default.
	switch layout := oneOf(f.get("layout"), layoutFlag, layoutFlag, layoutDebezium); {
	case f.faulty[f.get("layout").path]:
	case layout == layoutFlag && t.Flag == "":
		f.get("flag").failOnce("is missing", "name the column that holds N, Y or E; or add layout: debezium, which deletes the rows that it takes")
	case layout == layoutDebezium && f.get("flag").set():
		f.get("flag").fail("means nothing in the Debezium layout, whose rows are deleted", "remove it, or remove layout")
	case layout == layoutDebezium && t.Payload == "":
		t.Payload = "payload"
	}
	if t.Payload == "" && t.ContentType != "" {
		f.get("content_type").failOnce("has no effect on a whole row, which is JSON", "name the column that holds the message under payload")
	}
	return t
}

func (t *TableSource) describe(o object) {
	o["table"], o["layout"] = strings.Join(t.Table, "."), layoutDebezium
	if t.Flag != "" {
		o["layout"], o["flag"] = layoutFlag, t.Flag
	}
	o.putIf(t.Payload != "", "payload", t.Payload)
	o.putIf(len(t.Key) > 0, "key", t.Key)
	o.putIf(len(t.OrderBy) > 0, "order_by", t.OrderBy)
	o.putIf(t.ContentType != "", "content_type", t.ContentType)
}

// watermillTopic is what watermill-sql allows. It puts the name into SQL as it is.
var watermillTopic = regexp.MustCompile(`^[A-Za-z0-9$:._-]+$`)

func decodeWatermill(f field, s *Source) SourceSettings {
	s.readDatabaseURL(f.get("url"))
	topic, written := f.get("topic").required("name the topic that the Publisher writes").text()
	if written && !watermillTopic.MatchString(topic) {
		f.get("topic").fail("is not a topic of watermill-sql", "use only letters, digits and $ : . _ -")
	}
	return &WatermillSource{Topic: topic, ContentType: decodeContentType(f.get("content_type"))}
}

func (w *WatermillSource) describe(o object) {
	o["topic"] = w.Topic
	o.putIf(w.ContentType != "", "content_type", w.ContentType)
}
