export { OS_FAILURE } from '../resources/boot/os-tool.js';
