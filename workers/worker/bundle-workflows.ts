import { writeFile } from "node:fs/promises";
import { bundleWorkflowCode, DefaultLogger } from "@temporalio/worker";
import { WORKFLOW_BUNDLE } from "./bundle";

void bundleWorkflowCode({
  workflowsPath: require.resolve("../../workflows"),
  logger: new DefaultLogger("WARN"),
}).then(({ code }) => writeFile(WORKFLOW_BUNDLE, code));
