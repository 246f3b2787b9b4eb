/**
 * A Jest transformer for a package that is only an ES module, which Jest can't require. It has Node load the package,
 * outside the sandbox and so once for each worker. Compiled to CommonJS, it would load again for every test file.
 */
exports.process = (_source, file) => ({
  code: `const { createRequire } = require("node:vm").runInThisContext("process").getBuiltinModule("node:module");
    module.exports = createRequire(__filename)(${JSON.stringify(file)});`,
});
