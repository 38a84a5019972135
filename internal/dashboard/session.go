package dashboard

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/labstack/echo/v4"

	"temper/internal/dashboard/form"
	"temper/internal/service"
	"temper/internal/storage"
	"temper/internal/storage/access"
)

const (
	sessionCookie = "temper_session"
	sessionLife   = 7 * 24 * time.Hour
	linkLife      = 24 * time.Hour
	// Tokens are stored under their kind, so that a cookie is no link and a link no cookie.
	cookieKind, linkKind = "cookie:", "link:"

	signInTimeout = 10 * time.Second

	// These name what is kept in a request's context.
	signedInEntry, newTokenEntry, formEntry = "signed in", "new token", "form"
)

// ownPath matches what may follow root in the address that signing in returns to.
var ownPath = regexp.MustCompile(`^(/[A-Za-z0-9][A-Za-z0-9._-]*)*(\?[\w=&%+.~-]*)?$`)

// SignInLink gives a path that signs in whoever opens it within a day, as the holder of a key.
func SignInLink(ctx context.Context, s *service.Service, keyID int32) (string, error) {
	token, now := rand.Text(), s.Clock()
	return root + "/enter?token=" + token, s.Access.OpenSession(ctx, keyID, linkKind+token, now, now.Add(linkLife))
}

// sessionToken is empty for a request that has no cookie and has opened no session.
func sessionToken(c echo.Context) string {
	if token, ok := c.Get(newTokenEntry).(string); ok {
		return token
	}
	if cookies := c.Request().CookiesNamed(sessionCookie); len(cookies) > 0 {
		return cookies[0].Value
	}
	return ""
}

// signedInKey gives the key of the request's session. Where there is none it asks for one, and gives nil.
func (d *dashboard) signedInKey(c echo.Context) (*access.Key, error) {
	ctx, cancel := context.WithTimeout(c.Request().Context(), signInTimeout)
	defer cancel()
	if token := sessionToken(c); token != "" {
		if key, err := d.Service.Access.SessionKey(ctx, cookieKind+token, d.Service.Clock()); err == nil {
			c.Set(signedInEntry, true)
			return &key, nil
		} else if !errors.Is(err, storage.ErrNotFound) {
			return nil, err
		}
	}
	request, wanted := c.Request(), strings.TrimPrefix(c.Request().URL.RequestURI(), root)
	switch {
	case request.Method != http.MethodPost && wanted != "":
		return nil, seeOther(c, "/sign-in?next="+url.QueryEscape(wanted))
	case request.Header.Get(echo.HeaderContentType) != echo.MIMEApplicationForm || wanted == "/sign-out":
		return nil, seeOther(c, "/sign-in")
	}
	return d.signInMidForm(ctx, c)
}

// signInMidForm shows the sign-in page with all that was typed hidden in it, and goes on with that once it comes back with a key.
func (d *dashboard) signInMidForm(ctx context.Context, c echo.Context) (*access.Key, error) {
	const field = "sign_in_key"
	typed, err := d.readForm(c)
	if err != nil {
		return nil, err
	}
	f := form.Empty()
	if secret := typed.Text(field); secret != "" {
		typed.Values.Del(field)
		if key, err := d.keyOf(ctx, f, field, secret); err != nil {
			return nil, err
		} else if key != nil {
			return key, d.openSession(c, *key)
		}
	}
	typed.Values.Del(field)
	f.Focus = field
	return nil, page{Template: "sign-in", Title: "Sign in", Status: http.StatusUnauthorized, Form: f, Body: interrupted{c.Request().URL.EscapedPath(), typed.Values}}.show(c, nil)
}

// interrupted is a form that was sent after its session had ended.
type interrupted struct {
	Action string
	Typed  url.Values
}

// keyOf gives the key of a secret if it may sign in, and otherwise refuses the field.
func (d *dashboard) keyOf(ctx context.Context, f *form.Form, field, secret string) (*access.Key, error) {
	key, err := d.Service.Access.ActiveKey(ctx, secret)
	switch {
	case errors.Is(err, storage.ErrNotFound):
		f.Refuse(field, "This key is unknown or revoked.")
	case err != nil:
		return nil, err
	case key.Role != access.Admin && key.Role != access.Analyst:
		f.Refuse(field, "This is a "+string(key.Role)+" key. Sign in with an admin or analyst key.")
	default:
		return &key, nil
	}
	return nil, nil
}

func (d *dashboard) signInPage(c echo.Context, _ *access.Key) error {
	return showSignIn(c, form.New(url.Values{"next": {c.QueryParam("next")}}))
}

func showSignIn(c echo.Context, f *form.Form) error {
	f.Focus = "key"
	return page{Template: "sign-in", Title: "Sign in", Form: f}.show(c, nil)
}

func (d *dashboard) signIn(c echo.Context, _ *access.Key, f *form.Form) error {
	if key, err := d.keyOf(c.Request().Context(), f, "key", f.Text("key")); err != nil {
		return err
	} else if key != nil {
		return d.enter(c, *key, f.Text("next"))
	}
	// A secret is the one thing typed that is not sent back.
	f.Values.Del("key")
	return showSignIn(c, f)
}

func (d *dashboard) enterByLink(c echo.Context, _ *access.Key) error {
	key, err := d.Service.Access.SessionKey(c.Request().Context(), linkKind+c.QueryParam("token"), d.Service.Clock())
	if errors.Is(err, storage.ErrNotFound) {
		f := form.Empty()
		f.Refuse("key", "The link has expired. Sign in with a key.")
		return showSignIn(c, f)
	} else if err != nil {
		return err
	}
	return d.enter(c, key, "")
}

func (d *dashboard) openSession(c echo.Context, key access.Key) error {
	token, now := rand.Text(), d.Service.Clock()
	if err := d.Service.Access.OpenSession(c.Request().Context(), key.ID, cookieKind+token, now, now.Add(sessionLife)); err != nil {
		return err
	}
	setSessionCookie(c, token, int(sessionLife.Seconds()))
	c.Set(newTokenEntry, token)
	return nil
}

func (d *dashboard) enter(c echo.Context, key access.Key, next string) error {
	if err := d.openSession(c, key); err != nil {
		return err
	}
	if !ownPath.MatchString(next) {
		next = ""
	}
	return seeOther(c, next)
}

func (d *dashboard) signOut(c echo.Context, _ *access.Key) error {
	if err := d.Service.Access.CloseSession(c.Request().Context(), cookieKind+sessionToken(c)); err != nil {
		return err
	}
	setSessionCookie(c, "", -1)
	return seeOther(c, "/sign-in")
}

// setSessionCookie uses Lax, so that a link from a chat or a ticket opens its report.
func setSessionCookie(c echo.Context, token string, seconds int) {
	c.SetCookie(&http.Cookie{Name: sessionCookie, Value: token, Path: root, MaxAge: seconds, HttpOnly: true, Secure: overTLS(c), SameSite: http.SameSiteLaxMode})
}

// overTLS takes anyone's word for it, since that can only make their own cookie stricter.
// The Origin of a form's post tells of a proxy that adds no header.
func overTLS(c echo.Context) bool {
	header := c.Request().Header
	return c.IsTLS() || strings.HasPrefix(header.Get(echo.HeaderXForwardedProto), "https") || strings.HasPrefix(header.Get(echo.HeaderOrigin), "https://")
}

// Origin is the address at which the reader reached this server.
func Origin(c echo.Context) string {
	if overTLS(c) {
		return "https://" + c.Request().Host
	}
	return "http://" + c.Request().Host
}
