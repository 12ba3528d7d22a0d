/** The text of ../style.css, which `npm run generate` turns into a module so that the bundle holds it. */
export const STYLE: string;
