// npm's `prepare` hook: it builds for `npm pack` and for an install from git.
const { prepare } = require("./prepare");

// `prepare()` itself runs `npm ci`, holding the lock, and builds afterwards.
if (process.env.npm_command !== "ci") void prepare();
