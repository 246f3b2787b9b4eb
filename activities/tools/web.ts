import { z } from "zod";
import { calculate, MAX_EXPRESSION_CHARS } from "../../domain/agent/arithmetic";
import { messageOf } from "../../domain/errors";
import { fetchPage } from "./fetch-page";
import { builtIn, type Tool, ToolError } from "./tool";

export const WEB_TOOLS: Tool[] = [
  builtIn({
    name: "fetch_url",
    description: "Reads a web page",
    input: z.object({ url: z.string().max(8000) }),
    run: ({ url }, { deps, signal }) =>
      fetchPage(url, deps.settings.web, signal).catch((error: unknown) => {
        throw new ToolError(`The page was not read: ${messageOf(error)}`);
      }),
  }),
  builtIn({
    name: "calculate",
    description: "Exact arithmetic, as in 2*(1+5%)^3",
    input: z.object({ expression: z.string().max(MAX_EXPRESSION_CHARS) }),
    refusals: ["bad_expression"],
    run: ({ expression }) => calculate(expression),
  }),
];
