// Package allocation says which arm a unit gets under a published policy.
package allocation
