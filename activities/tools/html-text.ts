import { once } from "node:events";
import { Worker } from "node:worker_threads";
import type { HtmlToTextOptions } from "html-to-text";

const OPTIONS: HtmlToTextOptions = {
  wordwrap: false,
  limits: { maxDepth: 200, ellipsis: "[nested too deep]" },
  // The whole document, as the body's tags are optional and the title lies outside it.
  baseElements: { selectors: [], returnDomByDefault: true },
  selectors: [
    ...["img", "svg", "script", "style", "template"].map((selector) => ({ selector, format: "skip" })),
    ...["h1", "h2", "h3", "h4", "h5", "h6"].map((selector) => ({ selector, options: { uppercase: false } })),
    { selector: "a", format: "link" },
    { selector: "tr", format: "block", options: { leadingLineBreaks: 1, trailingLineBreaks: 1 } },
    ...["td", "th"].map((selector) => ({ selector, format: "inlineSurround", options: { suffix: " | " } })),
    ...["title", "dt", "dd"].map((selector) => ({ selector, format: "block" })),
  ],
};

const PROGRAM = `
const { parentPort, workerData: { library, html, url, options } } = require("node:worker_threads");
function link(element, walk, builder) {
  walk(element.children, builder);
  const href = element.attribs.href ?? "#";
  const target = href.startsWith("#") ? null : URL.parse(href, url);
  if (target && /^(https?|mailto):$/.test(target.protocol)) builder.addInline(" [" + target.href + "]");
}
parentPort.postMessage(require(library).convert(html, { ...options, formatters: { link } }));`;

/** In a thread of its own: some markup takes the parser quadratic time, and every agent shares this event loop. */
export async function htmlToText(html: string, url: string, signal: AbortSignal): Promise<string> {
  const worker = new Worker(PROGRAM, {
    eval: true,
    execArgv: [],
    workerData: { library: require.resolve("html-to-text"), html, url, options: OPTIONS },
    resourceLimits: { maxOldGenerationSizeMb: 512 },
  });
  try {
    return ((await once(worker, "message", { signal })) as [string])[0];
  } finally {
    void worker.on("error", () => {}).terminate();
  }
}
