/** A file in a request's body, as a form's field or as it is. */
import type { Request } from "express";
import { MAX_UPLOAD_BYTES } from "../../domain/contracts/files";
import { ButlerError } from "../../domain/errors";
import { InvalidRequest } from "./problems";

export interface Upload {
  name?: string;
  declaredType: string;
  content: Buffer;
}

/** Room for a form's boundaries and headers. */
const MAX_BODY_BYTES = MAX_UPLOAD_BYTES + 64 * 1024;
const MAX_FORM_FIELDS = 20;

const tooLarge = (): ButlerError => new ButlerError("body_too_large", "The file is over the limit of 20 MB.");
const badFile = (message: string): ButlerError => new InvalidRequest([{ field: "file", message }]);

/** Express's own readers take in all of a body that is too large before they say so. */
function readBody(request: Request): Promise<Buffer> {
  if (Number(request.headers["content-length"]) > MAX_BODY_BYTES) throw tooLarge();
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let bytes = 0;
    request.on("data", (chunk: Buffer) => {
      bytes += chunk.length;
      if (bytes <= MAX_BODY_BYTES) return void chunks.push(chunk);
      chunks.length = 0;
      reject(tooLarge());
    });
    request.on("end", () => resolve(Buffer.concat(chunks)));
    request.on("error", () => reject(badFile("was cut off")));
  });
}

/** The form is parsed in one go, which a body of nothing but tiny fields would make slow. */
function hasManyFields(body: Buffer): boolean {
  const start = body.indexOf("--");
  const boundary = body.subarray(start, Math.min(body.indexOf("\r\n", start), start + 72));
  let at = start;
  for (let count = 0; count <= MAX_FORM_FIELDS && at >= 0; count++) at = body.indexOf(boundary, at + 1);
  return boundary.length > 0 && at >= 0;
}

async function readForm(body: Buffer, contentType: string): Promise<Upload> {
  if (hasManyFields(body)) throw badFile(`is in a form with over ${MAX_FORM_FIELDS} fields`);
  const form = await new Response(body, { headers: { "content-type": contentType } }).formData().catch(() => {
    throw badFile("is in a body that is not valid multipart/form-data");
  });
  const [file, ...others] = form.getAll("file");
  if (typeof file !== "object" || others.length > 0)
    throw badFile("must be exactly one file, as curl -F file=@notes.md sends it");
  return { name: file.name, declaredType: file.type, content: Buffer.from(await file.arrayBuffer()) };
}

export async function readUpload(request: Request): Promise<Upload> {
  const declaredType = request.headers["content-type"] ?? "";
  const body = await readBody(request);
  const upload = request.is("multipart/form-data")
    ? await readForm(body, declaredType)
    : { declaredType, content: body };
  if (upload.content.length > MAX_UPLOAD_BYTES) throw tooLarge();
  if (upload.content.length === 0) throw badFile("is empty");
  return upload;
}
