package config

func httpKind() backendKind {
	return backendKind{
		name:   KindHTTP,
		shares: []string{"headers", "basic", "oauth2", "tls", "signing_secret"},
		decode: func(b *Backend, f field) {
			b.URL = b.readWebAddress(f.get("url"))
			b.Headers = b.readHeaders(f.get("headers"))
			b.Basic = b.readBasic(f.get("basic"))
			b.OAuth2 = b.readOAuth2(f.get("oauth2"))
			b.TLS = b.readTLS(f.get("tls"))
			b.SigningSecret = b.readSigningSecret(f.get("signing_secret"))
			b.checkOneSignIn(f)
		},
		sharesInCalls: []string{"method", "path", "query", "headers", "body", "batch"},
		takesEvents:   true,
	}
}
