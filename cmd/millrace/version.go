package main

import "runtime/debug"

// release is set by the linker in a release build.
var release string

// version names this build. Outside a release it is what Go read from git: a tag, or the commit's time and hash.
func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && release == "" {
		return info.Main.Version
	}
	return release
}
