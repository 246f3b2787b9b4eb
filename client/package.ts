/** What `durable-butler` exports. The console imports ./index, which must stay free of zod. */
export * from "./index";
export { defineTool, type RunContext, type ToolDefinition, z } from "./define-tool";
