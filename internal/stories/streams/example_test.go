package streams_test

import (
	"os"
	"path/filepath"
	"testing"

	"millrace/internal/hubtest"
	"millrace/internal/pgtest"
)

func TestNotificationsExample(t *testing.T) {
	t.Parallel()
	read := func(name string) string {
		text, err := os.ReadFile(filepath.Join(hubtest.Root(), "examples", "notifications", name))
		must(t, err)
		return string(text)
	}
	url, server := pgtest.Database(t), hubtest.NewMailServer(t, hubtest.MailOptions{})
	shop := connect(t, url)
	shop.run(read("shop.sql"))
	hub := hubtest.New(t, read("millrace.yaml"))
	hub.Env = []string{"SHOP_DATABASE=" + url, "MAIL_URL=" + server.URL}
	hub.Start()

	const marks = `SELECT string_agg(processed, '' ORDER BY id) FROM notifications`
	shop.await(marks, "YYE")
	mails := server.AwaitMails(2)
	want(t, "the mails", []string{mails[0].To[0], mails[0].Subject, mails[1].Subject}, "lucia@example.com", "Order 1001 is confirmed", "Order 1001 is shipped")
	hubtest.WantText(t, mails[0].Text, "Lúcia", "19.90")
	hubtest.WantText(t, awaitUnreadable(hub).Place, "notifications, row 3")

	shop.run(read("correct.sql"))
	shop.await(marks, "YYY")
	want(t, "the third mail goes to", server.AwaitMails(3)[2].To, "phillip@example.com")
}
