// Command shop serves a small page that tests its buy button with Temper's
// browser client, and passes the client's requests on from /t/.
package main

import (
	"embed"
	"flag"
	"fmt"
	"io/fs"
	"log"
	"net/http"
	"net/http/httputil"
	"net/url"
	"time"

	"temper/internal/clients/webclient"
)

//go:embed site
var files embed.FS

func main() {
	listen := flag.String("listen", "127.0.0.1:8081", "the shop's address")
	temper := flag.String("temper", "http://127.0.0.1:8080", "where Temper is")
	key := flag.String("key", "", "a client key, from: allocator keys create --role client")
	flag.Parse()
	target, err := url.Parse(*temper)
	if err != nil || *key == "" {
		flag.Usage()
		log.Fatal("give -key, and a URL as -temper")
	}
	log.Printf("the shop is at http://%s", *listen)
	server := http.Server{Addr: *listen, Handler: shop(target, *key), ReadHeaderTimeout: 10 * time.Second}
	log.Fatal(server.ListenAndServe())
}

func shop(temper *url.URL, key string) http.Handler {
	mux := http.NewServeMux()
	site, _ := fs.Sub(files, "site") // the name is valid
	mux.Handle("/", http.FileServerFS(site))
	mux.Handle("/key.js", script(fmt.Appendf(nil, "export default %q;\n", key)))
	// The loader must come from the shop, since it runs while Temper is down. A real site saves Temper's /loader.js.
	mux.Handle("/loader.js", script(webclient.Loader))
	proxy := http.StripPrefix("/t", &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(temper)
		r.SetXForwarded()
		r.Out.Header.Del("Cookie")
	}})
	for _, path := range []string{"temper.js", "v1/assignments", "v1/events", "v1/links"} {
		mux.Handle("/t/"+path, proxy)
	}
	return mux
}

func script(text []byte) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/javascript")
		_, _ = w.Write(text) // the visitor has left
	}
}
