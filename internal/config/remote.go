package config

import (
	"cmp"
	"net"
	"net/url"
	"regexp"
	"strings"

	"golang.org/x/crypto/ssh"
)

// Remote is a folder, on this machine or on an SFTP server.
type Remote struct {
	Path string
	// Host is HOST:PORT, and empty for a local folder. What follows is only for SFTP.
	Host       string
	User       Secret
	Password   Secret
	PrivateKey Secret // PEM
	Passphrase Secret
	HostKeys   []string // fingerprints, as SHA256:...
}

// sftpKeys are those of a backend or source of kind sftp, beside url.
func sftpKeys(values) keys {
	return keys{
		"host_key":    textSchema("SFTP, required. The server's public key, or its SHA256: fingerprint; one a line."),
		"password":    textSchema("The password, best given as ${NAME}."),
		"private_key": textSchema("SFTP. The key to sign in with, as ${file:PATH}."),
		"passphrase":  textSchema("SFTP. What private_key is encrypted with."),
	}
}

// secretReader reads a value that no mistake may quote, and that may not be empty.
type secretReader func(field) (Secret, bool)

// decodeFolder reads the url of a local folder. A relative one starts at the file that it is written in.
func decodeFolder(f field, read secretReader) (Secret, Remote) {
	written := f.get("url").required("add the folder's path, like url: ./incoming")
	address, ok := read(written)
	path := strings.TrimPrefix(address.Reveal(), "file://")
	if ok && strings.Contains(path, "://") {
		written.fail("is not a folder on this machine", "write a path, like ./incoming; for a server, use kind: sftp")
	}
	return address, Remote{Path: written.beside(path)}
}

// decodeSFTP reads url and [sftpKeys].
func decodeSFTP(f field, read secretReader) (Secret, Remote) {
	const example = "sftp://USER@files.example.com/outgoing"
	written := f.get("url").required("add the folder's address, like url: " + example)
	address, ok := read(written)
	remote := Remote{HostKeys: decodeHostKeys(f.get("host_key"))}
	remote.Password, _ = read(f.get("password"))
	remote.PrivateKey, _ = read(f.get("private_key"))
	remote.Passphrase, _ = read(f.get("passphrase"))
	if !remote.PrivateKey.IsZero() {
		if _, err := remote.Signer(); err != nil {
			f.get("private_key").fail("is not a private key that can be read", `give the key itself, as "${file:PATH}", and its passphrase if it has one`)
		}
	}
	parsed, err := url.Parse(address.Reveal())
	switch {
	case !ok:
		return address, remote
	case err != nil || parsed.Scheme != "sftp" || parsed.Hostname() == "" || !validPort(parsed.Port()) || strings.ContainsAny(address.Reveal(), "#?"):
		written.fail("is not an SFTP address", "write it like "+example+", with special characters percent-encoded")
		return address, remote
	case parsed.User.Username() == "":
		written.fail("names no user", "write it like "+example)
	}
	if password, has := parsed.User.Password(); has && remote.Password.IsZero() {
		remote.Password = NewSecret(password)
	} else if has {
		f.get("password").fail("is given in url too", "keep one")
	}
	if remote.Password.IsZero() && !f.get("password").set() && !f.get("private_key").set() {
		f.fail("has no way to sign in", `add password: "${NAME}" or private_key: "${file:PATH}"`)
	}
	remote.Host, remote.User = net.JoinHostPort(parsed.Hostname(), cmp.Or(parsed.Port(), "22")), NewSecret(parsed.User.Username())
	remote.Path = parsed.Path
	if inHome, found := strings.CutPrefix(parsed.Path+"/", "/~/"); found || parsed.Path == "" {
		remote.Path = "./" + inHome
	}
	return address, remote
}

var fingerprint = regexp.MustCompile(`SHA256:[A-Za-z0-9+/]{43}`)

// decodeHostKeys takes what ssh-keyscan and ssh-keygen -l print, and the lines of a .pub or known_hosts file.
func decodeHostKeys(f field) (fingerprints []string) {
	const fix = "give the server's public key or SHA256: fingerprint; ask its owner, or run ssh-keyscan HOST on a network that you trust"
	text, ok := f.required(fix).text()
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		switch key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(line)); {
		case line == "" || line[0] == '#':
		case fingerprint.MatchString(line):
			fingerprints = append(fingerprints, fingerprint.FindString(line))
		case err == nil:
			fingerprints = append(fingerprints, ssh.FingerprintSHA256(key))
		default:
			f.failOnce("has a line that is neither a public key nor a fingerprint", fix)
		}
	}
	if ok && len(fingerprints) == 0 {
		f.failOnce("holds no key", fix)
	}
	return fingerprints
}

// Signer reads PrivateKey.
func (r *Remote) Signer() (ssh.Signer, error) {
	if r.Passphrase.IsZero() {
		return ssh.ParsePrivateKey([]byte(r.PrivateKey.Reveal()))
	}
	return ssh.ParsePrivateKeyWithPassphrase([]byte(r.PrivateKey.Reveal()), []byte(r.Passphrase.Reveal()))
}

func (r *Remote) describe(o object) {
	o.putIf(len(r.HostKeys) > 0, "host_key", strings.Join(r.HostKeys, "\n"))
	o.putIf(!r.Password.IsZero(), "password", Hidden)
	o.putIf(!r.PrivateKey.IsZero(), "private_key", Hidden)
	o.putIf(!r.Passphrase.IsZero(), "passphrase", Hidden)
}
