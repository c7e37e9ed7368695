package config

import (
	"fmt"
	"strings"
)

func decodeTokens(f field, flows map[string]*Flow) map[string]Token {
	tokens := map[string]Token{}
	owners := map[Secret]string{}
	for _, t := range f.named() {
		t.section("secret", "role", "flows")
		token := Token{
			Secret: decodeTokenSecret(t.get("secret")),
			Role:   oneOf(t.get("role").required("add role: send, read or operate"), "", RoleSend, RoleRead, RoleOperate),
		}
		token.Flows = decodeTokenFlows(t.get("flows"), token.Role, flows)
		if owner, taken := owners[token.Secret]; taken && !token.Secret.IsZero() {
			t.get("secret").fail(fmt.Sprintf("is the same as that of token %q", owner), "give each token its own secret")
		}
		owners[token.Secret] = t.key
		tokens[t.key] = token
	}
	return tokens
}

func decodeTokenSecret(f field) Secret {
	text, ok := f.required(`add it, like secret: "${SHOP_TOKEN}"`).text()
	switch {
	case !ok:
		return Secret{}
	case text == "":
		f.fail("is empty", "use a long random secret, such as the output of: openssl rand -hex 32")
	case strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r > '~' }):
		f.fail("holds a space or a character that a Bearer token cannot carry", "use only visible ASCII characters")
	}
	return NewSecret(text)
}

func decodeTokenFlows(f field, role Role, flows map[string]*Flow) []string {
	var names []string
	for _, item := range f.items() {
		if name, ok := item.required("name a flow, or remove the item").text(); ok {
			checkKnown(item, "flow", name, flows)
			names = append(names, name)
		}
	}
	switch {
	case role == RoleSend && len(f.items()) == 0:
		f.failOnce("a send token needs the flows that it may send to", "list them, like flows: [orders]")
	case (role == RoleRead || role == RoleOperate) && f.set():
		f.fail(fmt.Sprintf("does not limit the role %s, which covers every flow", role), "remove flows, or use role: send")
	}
	return names
}
