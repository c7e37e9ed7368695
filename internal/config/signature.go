package config

import (
	"maps"
	"slices"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
)

// Signature makes a flow take only requests that are signed as Standard Webhooks.
// It is kept apart from the flow, which is recorded in the log.
type Signature struct {
	// Secrets holds the current one, and any that it replaces.
	Secrets []Secret
}

func decodeSignatures(f field, flows map[string]*Flow) map[string]Signature {
	signatures := map[string]Signature{}
	for _, s := range f.named() {
		if flows[s.key] == nil {
			s.fail("names no flow", suggest(s.key, slices.Sorted(maps.Keys(flows))))
		}
		s.section("secret", "old_secret")
		var signature Signature
		for _, key := range []field{s.get("secret").required(`add the sender's secret, like secret: "${SHOP_WEBHOOK_SECRET}"`), s.get("old_secret")} {
			text, ok := key.text()
			if !ok {
				continue
			}
			key.checkWebhookSecret(NewSecret(text))
			signature.Secrets = append(signature.Secrets, NewSecret(text))
		}
		signatures[s.key] = signature
	}
	return signatures
}

func (f field) checkWebhookSecret(secret Secret) {
	if _, err := standardwebhooks.NewWebhook(secret.Reveal()); err != nil {
		f.fail("is not a Standard Webhooks secret", "write whsec_ followed by the key in base64")
	}
}

func describeSignatures(signatures map[string]Signature) object {
	all := object{}
	for flow, signature := range signatures {
		o := object{"secret": Hidden}
		o.putIf(len(signature.Secrets) > 1, "old_secret", Hidden)
		all[flow] = o
	}
	return all
}

func signaturesSchema() *schema {
	return namedSchema("Flows that take only requests signed as Standard Webhooks.", sectionSchema("The signature that a flow demands.", keys{
		"secret":     textSchema("Required. The sender's secret: whsec_ and then the key in base64, best given as ${NAME}."),
		"old_secret": textSchema("A second secret that is accepted too, while the sender changes over."),
	}))
}
