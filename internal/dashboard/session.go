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
)

// ownPath matches what may follow root in the address that signing in returns to.
var ownPath = regexp.MustCompile(`^(/[A-Za-z0-9][A-Za-z0-9._-]*)*$`)

// SignInLink gives a path that signs in whoever opens it within a day, as the holder of a key.
func SignInLink(ctx context.Context, s *service.Service, keyID int32) (string, error) {
	token, now := rand.Text(), s.Clock()
	return root + "/enter?token=" + token, s.Access.OpenSession(ctx, keyID, linkKind+token, now, now.Add(linkLife))
}

// sessionKey is nil for a request with no session, or one that has ended.
func (d *dashboard) sessionKey(c echo.Context) (*access.Key, error) {
	cookies := c.Request().CookiesNamed(sessionCookie)
	if len(cookies) == 0 {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(c.Request().Context(), signInTimeout)
	defer cancel()
	key, err := d.Service.Access.SessionKey(ctx, cookieKind+cookies[0].Value, d.Service.Clock())
	if errors.Is(err, storage.ErrNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return &key, nil
}

func askToSignIn(c echo.Context) error {
	wanted := strings.TrimPrefix(c.Request().URL.Path, root)
	if wanted == "" || c.Request().Method != http.MethodGet {
		return seeOther(c, "/sign-in")
	}
	return seeOther(c, "/sign-in?next="+url.QueryEscape(wanted))
}

func (d *dashboard) signInPage(c echo.Context, _ *access.Key) error {
	return showSignIn(c, newForm(url.Values{"next": {c.QueryParam("next")}}))
}

func showSignIn(c echo.Context, f *form) error {
	f.focus = "key"
	return page{Template: "sign-in", Title: "Sign in", Form: f}.show(c, nil)
}

func (d *dashboard) signIn(c echo.Context, _ *access.Key) error {
	f, err := d.readForm(c)
	if err != nil {
		return err
	}
	key, err := d.Service.Access.ActiveKey(c.Request().Context(), f.text("key"))
	switch {
	case errors.Is(err, storage.ErrNotFound):
		f.refuse("key", "This key is unknown or revoked.")
	case err != nil:
		return err
	case key.Role != access.Admin && key.Role != access.Analyst:
		f.refuse("key", "This is a "+string(key.Role)+" key. Sign in with an admin or analyst key.")
	default:
		return d.openSession(c, key, f.text("next"))
	}
	// A secret is the one thing typed that is not sent back.
	f.values.Del("key")
	return showSignIn(c, f)
}

func (d *dashboard) enterByLink(c echo.Context, _ *access.Key) error {
	key, err := d.Service.Access.SessionKey(c.Request().Context(), linkKind+c.QueryParam("token"), d.Service.Clock())
	if errors.Is(err, storage.ErrNotFound) {
		f := newForm(url.Values{})
		f.refuse("key", "The link has expired. Sign in with a key.")
		return showSignIn(c, f)
	} else if err != nil {
		return err
	}
	return d.openSession(c, key, "")
}

func (d *dashboard) openSession(c echo.Context, key access.Key, next string) error {
	token, now := rand.Text(), d.Service.Clock()
	if err := d.Service.Access.OpenSession(c.Request().Context(), key.ID, cookieKind+token, now, now.Add(sessionLife)); err != nil {
		return err
	}
	setSessionCookie(c, token, int(sessionLife.Seconds()))
	if !ownPath.MatchString(next) {
		next = ""
	}
	return seeOther(c, next)
}

func (d *dashboard) signOut(c echo.Context, _ *access.Key) error {
	token := c.Request().CookiesNamed(sessionCookie)[0].Value
	if err := d.Service.Access.CloseSession(c.Request().Context(), cookieKind+token); err != nil {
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
