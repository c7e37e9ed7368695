package notices

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"millrace/domain"
	"millrace/internal/hubtest"
	"millrace/internal/wire"
)

const password = "s3cret-of-the-mailbox"

func mailing(server *hubtest.MailServer, settings string) string {
	return fmt.Sprintf(`
backends:
  mail: {kind: mail, url: %q, from: "Shop <shop@example.com>", %s, %s}
flows:
  greet: {steps: [{name: tell, backend: mail, to: .to, subject: .subject, body: .text}]}
  circular: {steps: [{name: tell, backend: mail, to: '[.to[]]', subject: '"News"'}]}
`, server.URL, quickly, settings)
}

func signedIn(server *hubtest.MailServer, password string) string {
	return fmt.Sprintf("basic: {username: shop, password: %s}, tls: {ca: %q}", password, server.CA)
}

const greeting = `{"to": "ana@example.com", "subject": "Hello", "text": "Hello"}`

func TestMailIsEncryptedAndSignedIn(t *testing.T) {
	t.Parallel()
	for _, options := range []hubtest.MailOptions{{StartTLS: true}, {SMTPS: true}} {
		options.User, options.Password = "shop", password
		server := hubtest.NewMailServer(t, options)
		hub := hubtest.Start(t, mailing(server, signedIn(server, "a-wr0ng-password")))
		number := hub.Send("greet", greeting)
		hubtest.WantText(t, hub.AwaitBackend("mail", domain.BackendIsHalted).Cause, "credentials", "535")
		hub.Reload(mailing(server, signedIn(server, password)))
		hub.AwaitState(number, domain.Completed)
		if mail := server.Mails()[0]; !mail.Encrypted || mail.From != "shop@example.com" || mail.Text != "Hello\n" {
			t.Errorf("the mail is %+v", mail)
		}
	}
}

func TestASendersTextAddsNoHeaderOrRecipient(t *testing.T) {
	t.Parallel()
	server := hubtest.NewMailServer(t, hubtest.MailOptions{})
	hub := hubtest.Start(t, mailing(server, ""))
	for _, to := range []string{
		`"ana@example.com, eve@example.com"`, `"ana@example.com\r\nBcc: eve@example.com"`, `"ana@example.com>\r\nRCPT TO:<eve@example.com"`,
		`"all: ana@example.com, eve@example.com;"`, `["ana@example.com", "eve@example.com"]`, `"ana"`, `null`,
	} {
		hub.AwaitEntry(hub.Send("greet", `{"to": `+to+`, "subject": "Hello", "text": "Hello"}`), domain.KindExpression)
	}
	hub.Send("greet", `{"to": " João <joao@example.com>", "subject": "Olá\r\nBcc: eve@example.com\r\n\r\n`+strings.Repeat("x", 5000)+`",
		"text": "one\r\n.\r\nRCPT TO:<eve@example.com>\n.two\rthree\n"}`)
	mail := server.AwaitMails(1)[0]
	if !slices.Equal(mail.To, []string{"joao@example.com"}) || mail.Header["Bcc"] != nil || !strings.HasPrefix(mail.Subject, "Olá Bcc: eve@example.com xx") ||
		mail.Text != "one\n.\nRCPT TO:<eve@example.com>\n.two\nthree\n" {
		t.Errorf("the mail is %+v", mail)
	}
	const both = `{"to": ["ana@example.com", "bia@example.com"]}`
	hub.Send("circular", both)
	if mail := server.AwaitMails(2)[1]; len(mail.To) != 2 || mail.Text != both+"\n" {
		t.Errorf("the mail is %+v", mail)
	}
}

func TestRefusalsAreClassedAsThoseOfHTTP(t *testing.T) {
	t.Parallel()
	var (
		senderCode atomic.Int32
		putOff     atomic.Pointer[string]
	)
	server := hubtest.NewMailServer(t, hubtest.MailOptions{Refuse: func(command, argument string) int {
		switch {
		case command == "MAIL":
			return int(senderCode.Load())
		case command == "DATA" && putOff.CompareAndSwap(nil, &argument):
			return 451
		default:
			return map[string]int{"gone@example.com": 550, "full@example.com": 452}[argument]
		}
	}})
	hub := hubtest.Start(t, mailing(server, ""))
	done := hub.AwaitState(hub.Send("greet", greeting), domain.Completed)
	id := server.Mails()[0].Header.Get("Message-ID")
	hubtest.WantText(t, *putOff.Load(), id)
	if key := done.Events[1].Request.Key; id != "<"+key+"@example.com>" {
		t.Errorf("the Message-ID is %s, and the key %s", id, key)
	}
	entry := hub.AwaitEntry(hub.Send("circular", `{"to": ["ana@example.com", "gone@example.com"]}`), domain.KindRejected)
	hubtest.WantText(t, entry.Cause, "refused a recipient", "550")
	hub.AwaitEntry(hub.Send("circular", `{"to": ["full@example.com"]}`), domain.KindExhausted)

	senderCode.Store(421)
	waiting := hub.Send("greet", greeting)
	hub.AwaitBackend("mail", domain.BackendIsSuspended)
	senderCode.Store(553)
	hubtest.WantText(t, hub.AwaitBackend("mail", domain.BackendIsHalted).Cause, "the sender")
	senderCode.Store(0)
	hub.Act("/v1/backends/mail/resume", "")
	if hub.AwaitState(waiting, domain.Completed); len(server.Mails()) != 2 {
		t.Errorf("the mails are %+v", server.Mails())
	}
}

func TestSilenceLeavesADoubtOnlyAfterTheLastDot(t *testing.T) {
	t.Parallel()
	for silentAt, unknown := range map[string]bool{"RCPT": false, "DATA": true} {
		server := hubtest.NewMailServer(t, hubtest.MailOptions{Refuse: func(command, _ string) int {
			if command == silentAt {
				<-t.Context().Done()
			}
			return 0
		}})
		hub := hubtest.Start(t, mailing(server, "timeout: 500ms"))
		hub.Send("greet", greeting)
		if unknown {
			hubtest.Eventually(t, "the outcome is unknown", func() bool { return inDoubt(hub) })
		} else if hub.AwaitBackend("mail", domain.BackendIsSuspended); inDoubt(hub) {
			t.Error("a mail that was never sent is in doubt")
		}
		hub.Kill()
	}
}

func inDoubt(hub *hubtest.Hub) bool {
	return slices.ContainsFunc(hub.EventsOf("step.failed"), func(e wire.Event) bool { return strings.Contains(string(e.Data), `"unknown":true`) })
}

func TestTheDoctorTriesMailAndSendsNone(t *testing.T) {
	t.Parallel()
	secure := hubtest.NewMailServer(t, hubtest.MailOptions{StartTLS: true, User: "shop", Password: password})
	plain := hubtest.NewMailServer(t, hubtest.MailOptions{})
	hub := hubtest.New(t, "")
	for want, config := range map[string]string{
		"ok    backend mail":          mailing(secure, signedIn(secure, password)),
		"refused the credentials":     mailing(secure, signedIn(secure, password+"x")),
		"wants a sign-in":             mailing(secure, ""),
		"signed by a trusted":         mailing(secure, "starttls: true"),
		"does not offer STARTTLS":     mailing(plain, signedIn(secure, password)),
		"does not speak TLS on that ": strings.Replace(mailing(plain, ""), "smtp:", "smtps:", 1),
	} {
		hub.WriteFile("millrace.yaml", config)
		printed, err := hubtest.Command(t, "doctor", "--config", hub.ConfigFile, "--database", hub.Database).CombinedOutput()
		if hubtest.WantText(t, string(printed), want); (err == nil) != strings.HasPrefix(want, "ok") || strings.Contains(string(printed), password) {
			t.Errorf("%v: %s", err, printed)
		}
	}
	if len(secure.Mails())+len(plain.Mails()) > 0 {
		t.Error("a mail was sent")
	}
}
