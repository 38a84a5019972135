// Package nested estimates information by nested Monte Carlo, from nothing but draws and likelihoods, and searches for
// a policy with those estimates.
package nested
