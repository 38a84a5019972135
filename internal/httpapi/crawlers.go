package httpapi

import (
	"slices"
	"strings"
)

// crawlerMarks are parts of the User-Agent of search engines, link previews and AI crawlers. Most give a web address after a plus.
// Lists of bots also hold curl and headless browsers, with which people test their experiments.
var crawlerMarks = []string{
	"+http", "bot/", "bot-", "bot;", "bot)", "crawler", "spider", "slurp", "googleother", "google-", "-google",
	"bingpreview", "facebookexternalhit", "meta-external", "ia_archiver",
}

// lookalikes removes a maker of phones, and libraries with which apps make their requests.
var lookalikes = strings.NewReplacer("cubot", "", "google-api", "", "google-http", "")

func isCrawler(userAgent string) bool {
	marked := func(text string) bool {
		return slices.ContainsFunc(crawlerMarks, func(mark string) bool { return strings.Contains(text, mark) })
	}
	userAgent = strings.ToLower(userAgent)
	return marked(userAgent) && marked(lookalikes.Replace(userAgent))
}
