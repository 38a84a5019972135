// Package clienttest holds only tests. They run real clients, in Chromium, Node
// and Go, against the whole service, and run the examples in the docs.
package clienttest
