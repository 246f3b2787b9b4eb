export interface StoredFile {
  id: string;
  name: string;
}
