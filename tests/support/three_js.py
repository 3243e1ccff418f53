"""three.js in Chromium. The page's files come straight from the disk, with no server."""

import base64
import io
import json
import os
import shutil
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import unquote, urlparse

import pytest
from PIL import Image

PAGE = """<!doctype html>
<script type="importmap">{"imports": {"three": "/three/build/three.module.js"}}</script>
<script type="module">
import * as THREE from "three";
import {FBXLoader} from "/three/examples/jsm/loaders/FBXLoader.js";
import {GLTFLoader} from "/three/examples/jsm/loaders/GLTFLoader.js";
import {RoomEnvironment} from "/three/examples/jsm/environments/RoomEnvironment.js";

let gltf, renderer, room, frame;
window.boxOf = name => {
    const box = new THREE.Box3().setFromObject(name ? gltf.scene.getObjectByName(name) : gltf.scene, true);
    return [box.min.toArray(), box.max.toArray()];
};
window.verticesOf = name => {
    const points = [];
    gltf.scene.getObjectByName(name).traverse(mesh => {
        for (let index = 0; index < (mesh.geometry?.attributes.position.count ?? 0); index++)
            points.push(mesh.localToWorld(mesh.getVertexPosition(index, new THREE.Vector3())).toArray());
    });
    return JSON.stringify(points);
};
window.play = (name, share) => {
    const clip = THREE.AnimationClip.findByName(gltf.animations, name), mixer = new THREE.AnimationMixer(gltf.scene);
    const action = mixer.clipAction(clip).setLoop(THREE.LoopOnce).play();
    action.clampWhenFinished = true;
    mixer.update(clip.duration * share);
    gltf.scene.updateMatrixWorld();
};
window.draw = (size, azimuth, elevation, zoom, sameFrame) => {
    renderer ??= new THREE.WebGLRenderer({antialias: true});
    room ??= new THREE.PMREMGenerator(renderer).fromScene(new RoomEnvironment(), 0.04, 0.1, 100, {size: 64}).texture;
    renderer.setSize(size, size);
    renderer.toneMapping = THREE.NeutralToneMapping;
    if (!sameFrame) frame = new THREE.Box3().setFromObject(gltf.scene).getBoundingSphere(new THREE.Sphere());
    const camera = new THREE.PerspectiveCamera(22 / zoom, 1, frame.radius, 10 * frame.radius);
    const angles = [90 - elevation, azimuth].map(THREE.MathUtils.degToRad);
    camera.position.setFromSphericalCoords(4.7 * frame.radius, ...angles).add(frame.center);
    camera.lookAt(frame.center);
    const scene = Object.assign(new THREE.Scene(), {environment: room, background: new THREE.Color(0xdfe1e5)});
    scene.environmentIntensity = 0.8;
    renderer.render(scene.add(gltf.scene), camera);
    return [renderer.domElement.toDataURL(), renderer.info.render.triangles, renderer.info.render.calls];
};
window.load = async name => {
    const Loader = name.endsWith(".fbx") ? FBXLoader : GLTFLoader;
    const read = await new Loader().loadAsync(`/asset/${encodeURIComponent(name)}`);
    gltf = {scene: read.scene ?? read, animations: read.animations};
    const nodes = {};
    gltf.scene.updateMatrixWorld();
    gltf.scene.traverse(node => {
        nodes[node.name] = {type: node.type, parent: node.parent?.name, scale: node.scale.toArray()};
    });
    return {nodes, clips: gltf.animations.map(clip => clip.name)};
};
</script>"""


class Viewer:
    def __init__(self, browser, three):
        self.page, self.complaints, self._folders = browser.new_page(), [], {"three": three}
        self.page.on("console", lambda message: "THREE." in message.text and self.complaints.append(message.text))
        self.page.route("**/*", self._serve)
        self.page.goto("http://viewer.invalid/")
        self.page.wait_for_function("Boolean(window.load)")

    def _serve(self, route):
        folder, _, name = unquote(urlparse(route.request.url).path)[1:].partition("/")
        if folder in self._folders:
            route.fulfill(path=self._folders[folder] / name)
        else:
            route.fulfill(body=PAGE, content_type="text/html")

    def _call(self, function, *arguments):
        return self.page.evaluate(f"given => {function}(...given)", arguments)

    def load(self, path):
        """The nodes by name, and the clips' names."""
        self._folders["asset"] = path.parent
        return self._call("load", path.name)

    def box_of(self, name=None):
        """The lowest and the highest corner, Y up."""
        return self._call("boxOf", name)

    def vertices_of(self, name):
        """As they are drawn, Y up."""
        return json.loads(self._call("verticesOf", name))

    def play(self, clip, share=1.0):
        self._call("play", clip, share)

    def draw(self, size, azimuth=35, elevation=20, zoom=1, same_frame=False):
        """The picture, and the triangles and draw calls that it took."""
        url, *counts = self._call("draw", size, azimuth, elevation, zoom, same_frame)
        return Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2]))).convert("RGB"), *counts


@contextmanager
def three_js():
    three, chromium = Path(os.environ.get("OPENTOPOS_TEST_NODE_MODULES", ""), "three"), shutil.which("chromium")
    if not chromium or not three.is_dir():
        pytest.skip("needs chromium, and three in $OPENTOPOS_TEST_NODE_MODULES")
    from playwright.sync_api import sync_playwright

    flags = ["--use-angle=swiftshader", "--enable-unsafe-swiftshader"]
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium, args=flags) as browser:
        yield Viewer(browser, three)
