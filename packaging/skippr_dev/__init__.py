"""The code behind `./dev` and the build backend. CONTRIBUTING.md maps it."""
