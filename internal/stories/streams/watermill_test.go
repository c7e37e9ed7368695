package streams_test

import (
	"testing"

	"github.com/ThreeDotsLabs/watermill"
	watermillsql "github.com/ThreeDotsLabs/watermill-sql/v3/pkg/sql"
	"github.com/ThreeDotsLabs/watermill/message"
	"github.com/jackc/pgx/v5/stdlib"

	"millrace/internal/hubtest"
	"millrace/internal/wire"
)

func publish(t *testing.T, through watermillsql.ContextExecutor, bodies ...string) {
	publisher, err := watermillsql.NewPublisher(through, watermillsql.PublisherConfig{SchemaAdapter: watermillsql.DefaultPostgreSQLSchema{}}, nil)
	must(t, err)
	var messages []*message.Message
	for _, body := range bodies {
		m := message.NewMessage(watermill.NewUUID(), []byte(body))
		m.Metadata.Set("tenant_id", "north")
		messages = append(messages, m)
	}
	must(t, publisher.Publish("outbox", messages...))
}

func watermillShop(t *testing.T) (database, sender) {
	shop, s := newShop(t, watermillsql.DefaultPostgreSQLSchema{}.SchemaInitializingQueries("outbox")[0].Query, "kind: watermill, topic: outbox")
	s.write = func(bodies ...string) {
		db := stdlib.OpenDBFromPool(shop.Pool)
		defer db.Close()
		publish(t, db, bodies...)
	}
	return shop, s
}

func watermillSender(t *testing.T) sender {
	_, s := watermillShop(t)
	s.idForm = `[-0-9a-f]{36}`
	return s
}

func TestAPublicationThatCommitsLateIsNotPassedOver(t *testing.T) {
	t.Parallel()
	shop, s := watermillShop(t)
	db := stdlib.OpenDBFromPool(shop.Pool)
	defer db.Close()
	s.write(orders(1, 1)...)
	late, err := db.BeginTx(t.Context(), nil)
	must(t, err)
	publish(t, late, orders(2, 2)...)
	s.write(orders(3, 3)...)
	erp := hubtest.NewBackend(t, nil)
	hub := hubtest.Start(t, sourceTo(erp, s.settings, "keep_headers: [tenant_id], group: $headers.tenant_id"))
	awaitSource(t, hub, wire.SourceActive)
	must(t, late.Commit())
	want(t, "delivered", bodiesOf(erp.AwaitCalls(3)), orders(1, 3)...)
}

func TestATopicMovedToAYoungerServerIsStillRead(t *testing.T) {
	t.Parallel()
	_, s := watermillShop(t)
	erp := hubtest.NewBackend(t, nil)
	hub := hubtest.Start(t, sourceTo(erp, s.settings, "group: .customer"))
	s.write(orders(1, 2)...)
	places := connect(t, hub.Database)
	places.await(`SELECT place->'offset' FROM millrace.source_places WHERE source = 'shop' AND reading = 'outbox'`, "2")
	hub.Stop()
	places.run(`UPDATE millrace.source_places SET place = '{"transaction": 9000000000, "offset": 2}'`)
	s.write(orders(3, 3)...)
	hub.Start()
	wantOrders(t, hub, erp, 3)
	hub.AwaitEvents("message.duplicate", 2)
}
