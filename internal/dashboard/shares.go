package dashboard

import (
	"errors"
	"net/http"

	"github.com/labstack/echo/v4"

	"temper/internal/storage"
	"temper/internal/storage/access"
	"temper/internal/storage/experiments"
)

const sharedPath = "/shared/"

var errNoShare = refusal{http.StatusNotFound, "This link was revoked, or is not whole. Ask whoever sent it for a new one."}

// ShareURL is the address of a share, on the host that the caller reached.
func ShareURL(c echo.Context, share experiments.Share) string {
	return Origin(c) + root + sharedPath + share.Token
}

type sharesView struct {
	Key   string
	Links []shareLink
}

type shareLink struct {
	experiments.Share
	URL string
}

func (d *dashboard) sharesPage(c echo.Context, key *access.Key) error {
	shares, err := d.Service.Experiments.Shares(c.Request().Context(), c.Param("key"))
	links, err := storage.Each(shares, err, func(share experiments.Share) shareLink { return shareLink{share, ShareURL(c, share)} })
	if err != nil {
		return err
	}
	return page{Template: "shares", Title: "Share " + c.Param("key"), Section: "experiments", Body: sharesView{c.Param("key"), links}}.show(c, key)
}

func (d *dashboard) createShare(c echo.Context, key *access.Key) error {
	if _, err := d.Service.Share(c.Request().Context(), key.Actor(), c.Param("key")); err != nil {
		return err
	}
	return seeOther(c, experimentPath(c.Param("key"))+"/shares")
}

func (d *dashboard) revokeShare(c echo.Context, key *access.Key) error {
	return withID(c, experimentPath(c.Param("key"))+"/shares", func(id int32) error {
		return d.Service.Unshare(c.Request().Context(), key.Actor(), c.Param("key"), id)
	})
}

// sharedPage loads only the results, so that no template can show a stranger more.
func (d *dashboard) sharedPage(c echo.Context, _ *access.Key) (err error) {
	c.Response().Header().Set("X-Robots-Tag", "noindex")
	view := experimentView{Path: root + sharedPath + c.Param("token")}
	view.Experiment, view.Report, err = d.Service.SharedReport(c.Request().Context(), c.Param("token"))
	if errors.Is(err, storage.ErrNotFound) {
		return errNoShare
	} else if err != nil {
		return err
	}
	refresh, err := d.drawResults(c, &view)
	if err != nil {
		return err
	}
	return page{Template: "shared", Title: view.Key, Refresh: refresh, Body: view}.show(c, nil)
}
