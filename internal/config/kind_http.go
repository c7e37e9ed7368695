package config

func httpKind() backendKind {
	return backendKind{
		name:   KindHTTP,
		shares: []string{"headers", "basic", "oauth2", "tls", "signing_secret"},
		decode: func(b *Backend, f field) {
			b.URL = b.readURL(f.get("url").required("add the backend's address, like url: https://erp.example.com/api"))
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
