/**
 * Jest loads every module again for each test file, and a server's packages are 2,000 modules. With this runtime Node
 * loads them, once for each worker, as it does in production. That also works for packages that are only ES modules.
 */
const { createRequire, isBuiltin } = require("node:module");
const { setFlagsFromString } = require("node:v8");
const { default: Runtime } = require("jest-runtime");

// V8 stops optimising patterns once a process has compiled many, and a loop such as `\w+` then overflows on megabytes of
// text. Every test runs in that state, so that such a fault does not depend on the files that ran before.
setFlagsFromString("--no-regexp-optimization");

const isPackage = (name) => /^[@\w]/.test(name) && !isBuiltin(name) && !name.startsWith("@jest/");
const realEnv = process.env;

module.exports = class extends Runtime {
  constructor(config, environment, ...rest) {
    super(config, environment, ...rest);
    const sandbox = environment.global;
    // The sandbox has classes of its own, so `instanceof Error` would fail between our code and a package.
    for (const shared of [Error, RangeError, SyntaxError, TypeError]) {
      Object.setPrototypeOf(sandbox[shared.name].prototype, shared.prototype);
      sandbox[shared.name] = shared;
    }
    sandbox.Date = Date;
    Object.setPrototypeOf(sandbox.Promise.prototype, Promise.prototype);
    // Packages see the variables that a test sets.
    process.env = sandbox.process.env;
  }

  requireModuleOrMock(from, name) {
    return isPackage(name) && !from.includes("node_modules")
      ? createRequire(from)(name)
      : super.requireModuleOrMock(from, name);
  }

  teardown() {
    process.env = realEnv;
    super.teardown();
  }
};
