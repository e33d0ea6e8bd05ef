"""The code behind `./dev` and the build backend. docs/development.md maps it."""
