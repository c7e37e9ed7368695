package audit

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
)

func TestVerifyNamesWhatWasTamperedWith(t *testing.T) {
	t.Parallel()
	s := startShop(t)
	first := s.complete(1, "first", "X-Buyer", "Lucia")
	s.fill("a", 5)
	s.Send("orders", order(1, "first"))
	wantProblem(t, s.Post("orders", order(1, "other <é>"), "X-Buyer", `"}é`), http.StatusConflict, "other content")
	s.complete(2, "last")
	running := s.verifies()
	s.Stop()
	conn := s.connect()
	last := value[int](t, conn, `SELECT max(position) FROM millrace.events`) // the stop released the shards
	if head := s.verifies("--expect", running); first != 3 || !strings.HasPrefix(running, fmt.Sprint(last-1, ":")) || !strings.HasPrefix(head, fmt.Sprint(last, ":")) {
		t.Fatalf("the first message is %d; the head was %s, and is %s", first, running, head)
	}

	tables := []string{"events", "seals", "heads", "erased", "snapshot", "groups"}
	for _, table := range tables {
		execute(t, conn, `CREATE TEMP TABLE kept_`+table+` AS TABLE millrace.`+table)
	}
	const (
		changed = "the event at position 3 was changed"
		insert  = `INSERT INTO millrace.events (position, time, version, type, data) VALUES `
	)
	set := func(change string) string { return `UPDATE millrace.events SET ` + change + ` WHERE position = 3` }
	for _, c := range []struct{ sql, finding string }{
		{set(`time = time + interval '1 microsecond'`), changed},
		{set(`message = 4`), changed},
		{set(`version = 2`), changed},
		{set(`type = 'message.conflict'`), changed},
		{set(`flow = 'other'`), changed},
		{set(`"group" = 'c', id = '11'`), changed},
		{set(`id = NULL`), changed},
		{set(`actor = ''`), changed},
		{set(`data = (data::text || ' ')::json`), changed},
		{set(`data = replace(data::text, 'Lucia', 'Lucio')::json`), changed},
		{set(`body = body || ' '::bytea`), changed},
		{set(`body = NULL`), changed},
		{set(`run = NULL`), "position 3 is hidden from searches"},
		{`INSERT INTO millrace.erased SELECT 3, 9, sha256(body) FROM millrace.events WHERE position = 3;` + set(`body = NULL`), "position 3 has lost its content"},
		{`INSERT INTO millrace.erased SELECT 3, 9, sha256(body) FROM millrace.events WHERE position = 3;` + set(`body = 'forged'`), changed},
		{`DELETE FROM millrace.events WHERE position = 7`, "the event at position 7 was removed"},
		{`DELETE FROM millrace.events WHERE position < 3`, "positions 1 to 2 were removed"},
		{insert + fmt.Sprintf(`(%d, now(), 1, 'group.paused', '{}')`, last+1), fmt.Sprintf("position %d was inserted", last+1)},
		{insert + `(0, now(), 1, 'group.paused', '{}')`, "position 0 was inserted"},
		{`DELETE FROM millrace.events WHERE position > 22; DELETE FROM millrace.heads WHERE last > 22`, fmt.Sprintf("positions 23 to %d were cut off", last)},
		{`DELETE FROM millrace.seals WHERE first = 1`, "the seals of positions 1 to"},
		{`UPDATE millrace.seals SET hash = sha256('') WHERE last = ` + fmt.Sprint(last), fmt.Sprintf("to %d does not follow", last)},
		{`UPDATE millrace.groups SET pending = 1 WHERE name = 'c2'`, "name c2"},
	} {
		execute(t, conn, c.sql)
		if printed := run(t, 1, s.verify(), c.finding); c.finding == changed && strings.Count(printed, "was changed") != 1 {
			t.Errorf("after %s, others are blamed too:\n%s", c.sql, printed)
		}
		for _, table := range tables {
			execute(t, conn, `DELETE FROM millrace.`+table+`; INSERT INTO millrace.`+table+` TABLE kept_`+table)
		}
	}
	s.verifies("--expect", running)
}

func TestOnlyAHeadKeptElsewhereShowsAResealedLog(t *testing.T) {
	t.Parallel()
	s := startShop(t)
	s.complete(1, "ten boxes")
	honest := s.verifies()
	s.Stop()
	reseal := func(sql string) {
		execute(t, s.connect(), sql+`; DELETE FROM millrace.seals`)
		s.Start()
		s.Stop()
	}
	reseal(`SELECT`)
	s.verifies("--expect", honest) // sealing from the database gives what sealing from memory gave
	reseal(`UPDATE millrace.events SET body = 'two boxes' WHERE position = 3`)
	s.verifies()
	run(t, 1, s.verify("--expect", honest), "is not the one expected")
	run(t, 1, s.verify("--expect", "10"+honest), "before the expected head at 10")
	run(t, 2, s.verify("--expect", ""), "POSITION:HASH")
}

func TestARowAlteredBeforeItIsSealedIsFound(t *testing.T) {
	t.Parallel()
	s := startShop(t)
	s.verifies()
	execute(t, s.connect(), `
		CREATE FUNCTION forge() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.actor := ''nobody''; RETURN NEW; END';
		CREATE TRIGGER forge BEFORE INSERT ON millrace.events FOR EACH ROW WHEN (NEW.position = 4) EXECUTE FUNCTION forge()`)
	s.complete(1, "plain")
	run(t, 1, s.verify(), "the event at position 4 was changed")
}

func TestWhatACrashLeftUnsealedIsSaidAndThenSealed(t *testing.T) {
	t.Parallel()
	s := startShop(t)
	s.verifies()
	s.fill("a", 3)
	s.Kill()
	execute(t, s.connect(), `DELETE FROM millrace.seals WHERE first > 2; UPDATE millrace.nodes SET lease_until = now()`)
	run(t, 0, s.verify(), "Head: 2:", "Not sealed yet", "only for holes")
	s.Start()
	if printed := run(t, 0, s.verify()); strings.Contains(printed, "Not sealed") {
		t.Error(printed)
	}
}

func TestVerifyJoinsOrStartsThePrivateServer(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	data := filepath.Join(s.Folder, "data")
	args := []string{"verify", "--data", data}
	run(t, 1, args, "holds no database")
	run(t, 1, s.verify(), "holds no sealed log")
	s.Database, s.Args = "", []string{"--data", data}
	s.Start()
	var head string
	func() {
		defer s.Stop() // a killed hub would leave its server running
		s.complete(1, "plain")
		head = headLine.FindStringSubmatch(run(t, 0, args, "Head: "))[1]
		s.Message(3)
	}()
	run(t, 0, append(args, "--expect", head), "equal a replay")
}
