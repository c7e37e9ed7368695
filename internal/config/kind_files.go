package config

import (
	"cmp"
	"strings"
	"time"
)

// The kinds that write files.
const (
	KindFolder BackendKind = "folder"
	KindSFTP   BackendKind = "sftp"
)

// Drop is the settings of a backend that writes files.
type Drop struct {
	Remote
	// Receipts is the folder in which files are made whole, and which remembers the calls that have been made.
	Receipts     string
	KeepReceipts time.Duration
}

func (d *Drop) describe(o object) {
	d.Remote.describe(o)
	o["receipts"], o["keep_receipts"] = d.Receipts, formatDuration(d.KeepReceipts)
}

func dropKeys(v values) keys {
	return keys{
		"receipts":      textSchema("The hub's working folder, on the same file system. Default: .millrace, inside url."),
		"keep_receipts": v.duration("How long a repeat is recognised. Default: 720h."),
	}
}

func folderKind() backendKind { return dropKind(KindFolder, dropKeys, decodeFolder) }

func sftpKind() backendKind {
	return dropKind(KindSFTP, func(v values) keys { return dropKeys(v).with(sftpKeys(v)) }, decodeSFTP)
}

func dropKind(name BackendKind, own func(values) keys, decode func(field, secretReader) (Secret, Remote)) backendKind {
	return backendKind{
		name: name, keys: own,
		decode: func(b *Backend, f field) {
			drop := &Drop{Receipts: cmp.Or(f.get("receipts").textOr(""), ".millrace"), KeepReceipts: f.get("keep_receipts").duration(30 * 24 * time.Hour)}
			b.URL, drop.Remote = decode(f, b.readFilled)
			b.Settings, b.Credentials = drop, []Secret{drop.Password, drop.Passphrase}
		},
		verb: "FILE", sharesInCalls: []string{"body"}, textBody: true,
		callKeys: []callKey{
			{name: "file", form: FormTemplate, about: `The file's name. It may interpolate, as in order-\(.nr).xml.`},
			{name: "action", form: FormText, words: []string{"write", "remove"}, about: "In a compensation, remove takes back the step's file. Default: write."},
		},
		checkCall: checkFileCall,
	}
}

func checkFileCall(f field, call *Call, _ *Backend) {
	if action := call.Fixed("action"); action == nil || action[0] != "remove" {
		file := f.get("file").required(`name the file, like file: order-\($key).json`)
		if !file.set() {
			return
		}
		if start, _, _ := strings.Cut(file.node.text, `\(`); strings.ContainsAny(start, `/\`) || strings.HasPrefix(start, ".") {
			file.failOnce("starts with a dot, or names a folder", "give only a name; the folder belongs in the backend's url")
		}
		return
	}
	if f.key != "compensate" {
		f.get("action").fail("can be remove only in a compensation", "move it under compensate")
	}
	for _, key := range []string{"backend", "file", "body", "template"} {
		if f.key == "compensate" && f.get(key).set() {
			f.get(key).failOnce("does not go with action: remove, which takes back the step's own file", "remove it")
		}
	}
}
