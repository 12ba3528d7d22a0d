export { chooseTarget } from '../../shared/pool/target.js';
