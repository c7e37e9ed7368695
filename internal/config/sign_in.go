package config

import (
	"net/url"
	"strings"
)

func (b *Backend) readBasic(f field) *Basic {
	if !f.set() {
		return nil
	}
	f.section("username", "password")
	username, _ := b.readSecret(f.get("username").required("add the user name"))
	password, _ := b.readSecret(f.get("password").required(`add the password, or "" if there is none`))
	if strings.Contains(username.Reveal(), ":") {
		f.get("username").fail("holds a colon, which basic authentication cannot send", "put the password under password")
	}
	return &Basic{Username: username, Password: password}
}

func (b *Backend) readOAuth2(f field) *OAuth2 {
	if !f.set() {
		return nil
	}
	f.section("token_url", "client_id", "client_secret", "scopes", "params")
	grant := &OAuth2{
		TokenURL: b.readWebAddress(f.get("token_url").required("add the address of the token endpoint")),
		ClientID: f.get("client_id").required("add the client's id").textOr(""),
		Scopes:   f.get("scopes").texts(),
		Params:   map[string]Secret{},
	}
	grant.ClientSecret, _ = b.readFilled(f.get("client_secret").required(`add it, like client_secret: "${CLIENT_SECRET}"`))
	for _, param := range f.get("params").pairs() {
		if param.key == "scope" {
			param.fail("has a key of its own", "list the scopes under scopes")
		}
		grant.Params[param.key], _ = b.readSecret(param)
	}
	return grant
}

func (b *Backend) readSigningSecret(f field) Secret {
	secret, ok := b.readFilled(f)
	if ok {
		f.checkWebhookSecret(secret)
	}
	return secret
}

// checkOneSignIn refuses settings that would overwrite each other's Authorization header.
func (b *Backend) checkOneSignIn(f field) {
	var ways []string
	if parsed, err := url.Parse(b.URL.Reveal()); err == nil && parsed.User != nil {
		ways = append(ways, "the user in url")
	}
	if _, ok := b.Headers["Authorization"]; ok {
		ways = append(ways, "the Authorization header")
	}
	for _, key := range []string{"basic", "oauth2"} {
		if !f.get(key).set() {
			continue
		}
		if len(ways) > 0 {
			f.get(key).fail("is a second way to sign in, beside "+ways[0], "keep one; a later file takes a key away with null")
		}
		ways = append(ways, key)
	}
	if len(ways) == 2 && b.Basic == nil && b.OAuth2 == nil {
		f.get("url").fail("holds a user, beside the Authorization header", "keep one way to sign in")
	}
}
