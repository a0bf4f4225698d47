package land

// longestPass finds how much of a stack can land, given a test of its first n layers. That many
// have passed, or are none, and one more has failed, unless they are all. The whole is tried first.
func longestPass(layers int, passes func(n int) bool) int {
	passed, failed := 0, layers+1
	for n := layers; failed-passed > 1; n = (passed + failed) / 2 {
		if passes(n) {
			passed = n
		} else {
			failed = n
		}
	}
	return passed
}
