// Package directconn reads and writes sockets without telling Go's scheduler.
//
// An ordinary system call wakes the runtime's monitor thread, which then polls
// every 20 µs in case the call blocks. Calls on a socket never block. An
// allocator goes idle once for each commit, so its monitor would never rest, and
// that costs a fifth of the rate of new assignments.
package directconn
