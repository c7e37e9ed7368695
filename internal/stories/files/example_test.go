package files_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"millrace/internal/hubtest"
	"millrace/internal/wire"
)

func TestTheContactsExampleMailsRefusedRowsTogether(t *testing.T) {
	t.Parallel()
	s := &site{t: t, server: hubtest.NewSFTP(t)}
	example := func(name string) string {
		content, err := os.ReadFile(filepath.Join(hubtest.Root(), "examples", "contacts", name))
		s.must(err)
		return string(content)
	}
	mail := hubtest.NewMailServer(t, hubtest.MailOptions{})
	s.backend = hubtest.NewBackend(t, func(w http.ResponseWriter, _ *http.Request, call hubtest.Call) {
		if strings.Contains(call.Body, "@") {
			hubtest.Reply(w, http.StatusOK, "{}")
		} else {
			hubtest.Reply(w, http.StatusUnprocessableEntity, `{"error": "no mail address"}`)
		}
	})
	s.folder, s.Hub = s.server.Folder, hubtest.New(t, example("millrace.yaml"))
	s.Env = []string{
		"SFTP_URL=" + s.server.URL, "SFTP_PASSWORD=" + hubtest.SFTPPassword, "SFTP_HOST_KEY=" + s.server.HostKey,
		"CRM_URL=" + s.backend.URL, "SMTP_URL=" + mail.URL,
	}
	s.drop("contacts.csv", example("contacts.csv"))
	s.Start()

	hubtest.WantText(t, mail.AwaitMails(1)[0].Text, "000102", "000104", "000106", "no mail address")
	s.AwaitCompleted("contacts", 3)
	s.awaitArchived(1)
	lucia := slices.DeleteFunc(s.backend.Calls(), func(c hubtest.Call) bool { return c.Path != "/customers/000101/contact" })
	if len(lucia) != 2 || !strings.Contains(lucia[1].Body, "lucia.prado@") {
		t.Errorf("the CRM got %v", lucia)
	}

	short := hubtest.AwaitItem(s.Hub, "/v1/inbox?kind=unreadable", func(e wire.Entry) bool { return e.Place == "contacts.csv, line 6" })
	number := fmt.Sprint(short.Number)
	row, _ := s.run("messages", "document", number, "--hub", s.URL())
	s.WriteFile("row.csv", strings.TrimSpace(row)+";joao@example.com;\n")
	output, _ := s.run("messages", "retry", number, "--body", filepath.Join(s.Folder, "row.csv"), "--hub", s.URL())
	hubtest.WantText(t, output, "taken in as message")
	s.AwaitCompleted("contacts", 4)
	if mails := mail.Mails(); len(mails) != 1 {
		t.Errorf("%d mails were sent", len(mails))
	}
}
