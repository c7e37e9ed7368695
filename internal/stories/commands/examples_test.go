package commands_test

import (
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"millrace/internal/hubtest"
	"millrace/internal/wire"
)

func example(name string) string { return filepath.Join(hubtest.Root(), "examples", name) }

func TestEveryExampleIsValid(t *testing.T) {
	t.Parallel()
	found := 0
	err := filepath.WalkDir(example(""), func(path string, entry fs.DirEntry, err error) error {
		switch {
		case entry != nil && entry.Name() == "millrace-data":
			return fs.SkipDir
		case err == nil && entry.Name() == "millrace.yaml":
			found++
			shell{t: t, folder: filepath.Dir(path)}.run("check")
		}
		return err
	})
	if err != nil || found < 3 {
		t.Errorf("found %d examples: %v", found, err)
	}
}

// startExample runs an example as it is, with the tax engine, and gives a shell in its folder.
func startExample(t *testing.T, name, erpURL string) (hub *hubtest.Hub, sh shell, taxURL string) {
	taxURL = newShell(t).start("tax-engine", "--listen", "127.0.0.1:0").url()
	hub = hubtest.New(t, read(t, example(name), "millrace.yaml"))
	hub.Env = []string{"TAX_URL=" + taxURL, "ERP_URL=" + erpURL}
	hub.Start()
	sh = shellAt(t, hub)
	sh.folder = example(name)
	return hub, sh, taxURL
}

func TestOrdersExample(t *testing.T) {
	t.Parallel()
	erp := newShell(t).start("demo", "erp", "--listen", "127.0.0.1:0")
	hub, sh, _ := startExample(t, "orders", erp.url())
	sh.run("try", "orders", "corrected.json", "--reply", "tax=tax-reply.json").says(`"total": 34.00`)
	sh.run("send", "orders", "shuffled.ndjson", "--wait").says("6 completed")
	sh.run("send", "orders", "shuffled.ndjson").says("6 duplicates")
	sh.run("send", "orders", "outage.ndjson")
	sh.exits(1, "send", "orders", "refused.ndjson", "--wait").says("no product C0FFEE", "1 pending, 1 failed, 1 completed")
	refused := fmt.Sprint(hubtest.List[wire.Entry](hub, "/v1/inbox")[0].Number)
	sh.run("explain", refused).says("step tax undone")
	sh.run("messages", "retry", refused, "--body", "corrected.json")
	hub.AwaitCompleted("orders", 11)

	booked := map[string]string{}
	for _, match := range regexp.MustCompile(`booked as \d+\n.*"customer":"(\w+)","orderNr":"(\d)".*"total":\d`).FindAllStringSubmatch(erp.output(), -1) {
		booked[match[1]] += match[2]
	}
	if booked["Lucia"] != "123456" || booked["Phillip"] != "12345" {
		t.Errorf("the ERP booked %v", booked)
	}
}

// deliver sends invoices through the NF-e example, and returns what the ERP got.
func deliver(t *testing.T, files []string) []hubtest.Call {
	erp := hubtest.NewBackend(t, nil)
	hub, sh, taxURL := startExample(t, "nfe", erp.URL)
	// On a busy machine, sending could outlast the example's own window.
	sh.run("flows", "tune", "invoices", "--window", "1h")
	sh.run(append([]string{"send", "invoices"}, files...)...)
	sh.run("flows", "tune", "invoices", "--window", "1s")
	hub.AwaitCompleted("invoices", int64(len(files)))
	for _, call := range erp.Calls() {
		response, err := http.Get(taxURL + "/documents/" + call.Header.Get("X-Tax-Document"))
		if err != nil {
			t.Fatal(err)
		}
		response.Body.Close()
		if response.StatusCode != http.StatusOK || call.Header.Get("X-Tax-Document") == "" || call.Header.Get("X-Tax-Total") == "" {
			t.Errorf("an invoice came with %v, and the tax engine answers %s", call.Header, response.Status)
		}
	}
	return erp.Calls()
}

func TestNFeExample(t *testing.T) {
	t.Parallel()
	calls := deliver(t, []string{"invoices/103.xml", "invoices/101.xml", "invoices/102.xml"})
	for i, total := range []string{"25.21", "373.23", "44.43"} {
		name := fmt.Sprintf("%d.xml", 101+i)
		if got := calls[i].Header.Get("X-Tax-Total"); got != total || calls[i].Body != read(t, example("nfe"), "invoices", name) {
			t.Errorf("call %d should be %s with taxes of %s, but has %s", i+1, name, total, got)
		}
	}
}

func TestRealInvoicesArriveInOrderAndUnchanged(t *testing.T) {
	t.Parallel()
	files, _ := filepath.Glob(filepath.Join(os.Getenv("NFE_INVOICES"), "*.xml"))
	if len(files) == 0 {
		t.Skip("the real invoices are outside data: set NFE_INVOICES to their folder")
	}
	rand.New(rand.NewPCG(1, 2)).Shuffle(len(files), func(i, j int) { files[i], files[j] = files[j], files[i] })
	delivered := bodies(deliver(t, files))
	for _, file := range files {
		if len(delivered) != len(files) || !slices.Contains(delivered, read(t, file)) {
			t.Errorf("%s is not among the %d invoices that the ERP got", file, len(delivered))
		}
	}
	heading, last := regexp.MustCompile(`(?s)<nNF>(\d+)</nNF>.*?<emit>\s*<C\w+>(\d+)<`), map[string]string{}
	for _, invoice := range delivered {
		match := heading.FindStringSubmatch(invoice)
		number, issuer := fmt.Sprintf("%09s", match[1]), match[2]
		if number <= last[issuer] {
			t.Errorf("invoice %s of %s came after %s", number, issuer, last[issuer])
		}
		last[issuer] = number
	}
}

func TestDemoTellsItsStoryStaysUpAndCleansUp(t *testing.T) {
	t.Parallel()
	sh := newShell(t)
	demo := sh.start("demo", "--pace", "0")
	demo.await(`Ctrl-C stops it|millrace: `)
	told := printed{hubtest.Outcome{Stdout: demo.output()}, t}
	if told.says("Lucia 3 parked", "duplicate", "backend erp resumed", "as cancelled", "edited and retried", "The story held"); t.Failed() {
		return
	}
	folder := strings.Trim(demo.await(`files +(.*)\n`), "'")
	sh.run("flows", "--hub", demo.await(`MILLRACE_HUB=(\S+)`)).says("orders active")
	code := demo.interrupt()
	if _, err := os.Stat(folder); code != 0 || err == nil {
		t.Errorf("it exited %d, and of its folder stat says %v", code, err)
	}
}

func TestDemoExitsWithItsVerdict(t *testing.T) {
	t.Parallel()
	sh := newShell(t)
	sh.run("demo", "--exit", "--pace", "0").says("The story held").omits("Ctrl-C", "level=INFO")
	sh.exits(1, "demo", "--exit", "--postgres-bin", sh.folder).omits("The story held")
}
