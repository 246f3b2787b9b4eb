import { isUtf8 } from "node:buffer";
import { z } from "zod";
import { deleteFile, findContent, findFile, insertFile, listFiles } from "../../db/queries/files";
import { extensionOf, file, fileName, MEDIA_TYPES, PDF } from "../../domain/contracts/files";
import { id } from "../../domain/contracts/tasks";
import { ButlerError } from "../../domain/errors";
import { preview } from "../../domain/text";
import type { ApiDeps } from "../deps";
import { notFound, parseId } from "../http/problems";
import { check, pageOf, pageQuery, type Route, route } from "../http/route";
import { readUpload } from "../http/upload";
import { createPdfReader } from "./pdf-text";

/** The name decides, as clients declare whatever they like: Windows calls a CSV file an Excel sheet. */
function getMediaType(name: string, declared = ""): string {
  const extension = extensionOf(name);
  const type = extension
    ? MEDIA_TYPES.get(extension)
    : [...MEDIA_TYPES.values()].find((each) => declared.startsWith(each));
  if (type) return type;
  throw new ButlerError(
    "unsupported_file_type",
    `The type of ${preview(name)} is not supported. Send text (.txt), Markdown (.md), CSV (.csv) or PDF (.pdf).`,
  );
}

/** UTF-16 text can be valid UTF-8 too. Its NUL bytes give it away. */
function requireText(content: Buffer): void {
  if (!isUtf8(content) || content.includes(0))
    throw new ButlerError(
      "unsupported_encoding",
      'The file is not UTF-8 text. Save it as UTF-8 (in Excel, "CSV UTF-8") and send it again.',
    );
}

function found<T>(value: T | undefined | false, given: unknown): T {
  if (!value) throw notFound("file", String(given));
  return value;
}

export function fileRoutes({ db }: ApiDeps): Route[] {
  const path = "/files/:id";
  const readPdf = createPdfReader();
  return [
    route(
      {
        method: "post",
        path: "/files",
        summary: "Upload a text, Markdown, CSV or PDF file",
        takesFile: true,
        query: z.strictObject({ name: fileName.optional().describe("Required unless the body is a form.") }),
        statuses: [201],
        returns: file,
      },
      async ({ user, query, response, signal }) => {
        const { content, ...upload } = await readUpload(response.req);
        const { name } = check(z.object({ name: fileName }), { name: query.name ?? upload.name });
        const mediaType = getMediaType(name, upload.declaredType);
        if (mediaType !== PDF) requireText(content);
        const extracted = mediaType === PDF ? Buffer.from(await readPdf(content, signal)) : undefined;
        const stored = await insertFile(
          db,
          { userId: user.id, name, mediaType, content, extracted },
          "upload",
        );
        response.location(`/files/${stored.id}`);
        return stored;
      },
    ),
    route(
      {
        method: "get",
        path: "/files",
        summary: "List files, newest first",
        query: pageQuery(100, 200).extend({ sessionId: id.optional() }),
        returns: pageOf(file),
      },
      ({ user, query }) => listFiles(db, user.id, query),
    ),
    route(
      { method: "get", path, summary: "Read a file's details", returns: file },
      async ({ user, params }) => found(await findFile(db, user.id, parseId("file", params.id)), params.id),
    ),
    route(
      {
        method: "get",
        path: `${path}/content`,
        summary: "Download a file",
        contentType: "*/*",
        returns: z.string().meta({ format: "binary" }),
      },
      async ({ user, params, response }) => {
        const stored = found(await findContent(db, user.id, parseId("file", params.id)), params.id);
        // An agent may have written a web page, which must never run on this origin.
        response.attachment(stored.name).type(stored.mediaType).set("x-content-type-options", "nosniff");
        response.send(stored.content);
      },
    ),
    route(
      { method: "delete", path, summary: "Delete a file", statuses: [204], returns: z.unknown() },
      async ({ user, params }) => {
        found(await deleteFile(db, user.id, parseId("file", params.id)), params.id);
      },
    ),
  ];
}
