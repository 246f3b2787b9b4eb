import path from "node:path";

/** Built once by `npm run build`, as bundling at each start takes seconds. */
export const WORKFLOW_BUNDLE = path.join(
  path.dirname(require.resolve("durable-butler/package.json")),
  "dist",
  "workflow-bundle.js",
);
