const { prepare } = require("./prepare");

void prepare().then(() => {
  // The program shares the tests' support code, which is TypeScript that the build leaves out.
  const { transformFileSync } = require("@swc/core");
  const options = {
    jsc: { target: "es2022", parser: { syntax: "typescript" } },
    module: { type: "commonjs" },
  };
  require.extensions[".ts"] = (module, file) => module._compile(transformFileSync(file, options).code, file);
  require("../test/chaos/main.ts");
});
