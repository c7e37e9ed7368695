package console

import (
	"net/http"
	"regexp"
	"time"

	"millrace/handlers/access"
	"millrace/internal/config"
)

const (
	sessionCookie = "millrace_session"
	sessionLength = 12 * time.Hour
)

type signInPage struct{ Next, Refusal string }

// ownPath cannot be read by a browser as another site's address.
var ownPath = regexp.MustCompile(`^(/[a-z0-9]+)+(\?[!-~]*)?$`)

// askForToken answers in place of the page that was wanted, and leads back to it.
func (v *visit) askForToken(status int, refusal string) error {
	page := signInPage{Next: v.value("next"), Refusal: refusal}
	if v.request.Method == http.MethodGet {
		page.Next = v.request.URL.RequestURI()
	}
	return show(v, frame{Template: "signin", Title: "Sign in", Status: status}, page)
}

func (c *Console) signIn(v *visit) error {
	token, err := c.gate.Admit(v.writer, v.request, access.Credentials{Secret: v.request.PostForm.Get("token")}, access.ToRead)
	switch {
	case token.Role == config.RoleSend:
		return v.askForToken(http.StatusForbidden, "That token may only send. The console takes one with the role read or operate.")
	case token.Role == "":
		return v.askForToken(http.StatusUnauthorized, "That is not one of this hub's tokens.")
	case err != nil:
		return err
	case token.Name != "":
		v.setCookie(sessionCookie, token.Session(time.Now().Add(sessionLength)), sessionLength)
	}
	if next := v.value("next"); ownPath.MatchString(next) {
		return v.goTo(next)
	}
	return v.goTo("/")
}

func signOut(v *visit) error {
	v.dropCookie(sessionCookie)
	return v.goTo("/")
}

// setCookie is Lax, not Strict, so that a link in an alert opens signed in. No GET changes anything.
func (v *visit) setCookie(name, value string, life time.Duration) {
	http.SetCookie(v.writer, &http.Cookie{
		Name: name, Value: value, Path: "/", MaxAge: int(life.Seconds()), HttpOnly: true, SameSite: http.SameSiteLaxMode,
		Secure: v.request.TLS != nil || v.request.Header.Get("X-Forwarded-Proto") == "https",
	})
}

func (v *visit) dropCookie(name string) { v.setCookie(name, "", -time.Second) }
