// A matmul on Hopper, for f16 and bf16. Its blocks stay, and take one tile after another. Their warps have three roles:
//
//   one thread asks the tensor memory accelerator for the operands, into a ring of stages;
//   groups of four warps multiply 64 rows each, and leave them in shared memory, rounded as the matmul's result is;
//   the last warps run the epilogue on those rows, while the next tile is multiplied.
//
// Everything in shared memory is made of panels of 64 x 64, swizzled as a Factor is. The two blocks of a cluster
// take tiles that lie above each other, and each fetches half of b for both.
//
// The largest tile would leave room for too few stages. It is handed over in two parts, of which the second waits
// in registers until the next tile is half done.
namespace fb {

struct alignas(64) TensorMap { u64 opaque[16]; };

// An mbarrier, by its address in shared memory. Its phases have the parities 0, 1, 0, ...
struct Barrier {
    u32 address;

    FB_FUNCTION void initialize(u32 arrivals) const { asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(address), "r"(arrivals) : "memory"); }
    FB_FUNCTION void arrive() const { asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(address) : "memory"); }

    FB_FUNCTION void arriveInBlock(u32 rank) const {
        asm volatile("{.reg .b32 there; mapa.shared::cluster.u32 there, %0, %1; mbarrier.arrive.shared::cluster.b64 _, [there];}"
                     ::"r"(address), "r"(rank) : "memory");
    }

    FB_FUNCTION void arriveExpecting(u32 bytes) const {
        asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(address), "r"(bytes) : "memory");
    }

    // For the end of a phase. A new barrier has just ended one of parity 1.
    FB_FUNCTION void await(u32 parity) const {
        asm volatile("{.reg .pred ended; again: mbarrier.try_wait.parity.shared::cta.b64 ended, [%0], %1; @!ended bra again;}"
                     ::"r"(address), "r"(parity) : "memory");
    }
};

// A box of the map, for the first `Blocks` blocks of the cluster. What lies outside the tensor comes as zeros.
template <int Blocks> FB_FUNCTION void fetchBox(u32 to, const TensorMap& map, int within, int line, int batch, Barrier landed) {
    if constexpr (Blocks == 1) {
        asm volatile("cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%2, %3, %4}], [%5];"
                     ::"r"(to), "l"(&map), "r"(within), "r"(line), "r"(batch), "r"(landed.address) : "memory");
    } else {
        asm volatile("cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster [%0], [%1, {%2, %3, %4}], [%5], %6;"
                     ::"r"(to), "l"(&map), "r"(within), "r"(line), "r"(batch), "r"(landed.address), "h"(u16((1 << Blocks) - 1)) : "memory");
    }
}

// All four warps of a group must call it. They wait until others have given up enough.
template <int Registers, int AtLaunch> FB_FUNCTION void takeRegisters() {
    if constexpr (Registers > AtLaunch) {
        asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(Registers));
    } else if constexpr (Registers < AtLaunch) {
        asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(Registers));
    }
}

constexpr int panelSide = 64, panelBytes = 2 * panelSide * panelSide, lineBytes = 2 * panelSide;

// Where 8 neighbouring elements lie in a panel.
FB_FUNCTION u32 placeInPanel(u32 line, u32 piece) { return line * lineBytes + (piece ^ line % 8) * 16; }

// What one warp of the epilogue takes at a time: some rows of one panel of the result.
template <class T> struct Patch {
    int batch, firstRow, firstColumn;
    u32 lines;
    Barrier filled;
    u32 parity;

    FB_FUNCTION void await() const { filled.await(parity); }

    FB_FUNCTION Packed<T, 8> load(int row, int column) const {
        Packed<T, 8> loaded;
        u32 (&words)[4] = loaded.all.word;
        asm volatile("ld.shared.v4.b32 {%0, %1, %2, %3}, [%4];" : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
                     : "r"(lines + placeInPanel(row, column / 8)) : "memory");
        return loaded;
    }
};

// `Shape` has the sizes and the config, as the generator declares them.
template <class T, class A, class B, class Shape> struct HopperMatmul : Shape {
    using Shape::batches, Shape::rows, Shape::columns, Shape::length, Shape::stages, Shape::cluster, Shape::epilogueWarps, Shape::patchRows, Shape::parts;

    static constexpr int groups = A::block / panelSide, panels = B::block / panelSide, chunks = (length + panelSide - 1) / panelSide;
    static constexpr int stageBytes = (groups + panels) * panelBytes;
    static constexpr int panelsInPart = panels / parts, patchesInGroup = panelsInPart * panelSide / patchRows;
    static constexpr int fetchingWarp = 4 * groups + epilogueWarps;
    // A cluster's tiles count as one.
    static constexpr int tilesDown = (rows + cluster * A::block - 1) / (cluster * A::block), tilesAcross = (columns + B::block - 1) / B::block;

    static FB_FUNCTION u32 stageAt(u32 stage) { return sharedAddress(dynamicShared) + stage * stageBytes; }
    static FB_FUNCTION u32 resultAt(u32 group, u32 panel) { return stageAt(stages) + (group * panelsInPart + panel) * panelBytes; }
    static FB_FUNCTION Barrier fetched(u32 stage) { return {resultAt(groups, 0) + 8 * stage}; }
    static FB_FUNCTION Barrier multiplied(u32 stage) { return fetched(stages + stage); }
    static FB_FUNCTION Barrier resultFilled(u32 group) { return multiplied(stages + group); }
    static FB_FUNCTION Barrier resultRead(u32 group) { return resultFilled(groups + group); }

    struct Ring {
        u32 stage = 0, parity = 0;

        FB_FUNCTION void advance() {
            stage = stage + 1 == stages ? 0 : stage + 1;
            parity ^= stage == 0;
        }
    };

    struct Tile { int batch, firstRow, firstColumn; };

    static constexpr u32 tiles = batches * tilesDown * tilesAcross;

    // Blocks that run together cover a band of a few tiles' rows, so that both operands stay in the L2 cache.
    static FB_FUNCTION Tile tileAt(u32 number) {
        constexpr u32 band = tilesDown < 16 / cluster ? tilesDown : 16 / cluster, lastBand = (tilesDown - 1) % band + 1;
        const u32 inBatch = number % (tilesDown * tilesAcross), first = inBatch / (band * tilesAcross) * band, inBand = inBatch % (band * tilesAcross);
        const bool isLast = first + band > tilesDown;
        const u32 down = first + (isLast ? inBand % lastBand : inBand % band), across = isLast ? inBand / lastBand : inBand / band;
        return {int(batches == 1 ? 0 : number / (tilesDown * tilesAcross)), int((down * cluster + blockIdx.x % cluster) * A::block), int(across * B::block)};
    }

    // With its number, and the parity of its turn.
    template <class Work> static FB_FUNCTION void forEachTile(Work work) {
#pragma unroll 1
        for (u32 number = blockIdx.x / cluster, parity = 0; number < tiles; number += gridDim.x / cluster, parity ^= 1) {
            work(number, parity);
        }
    }

    template <class Side, int Blocks> static FB_FUNCTION void fetchSide(u32 to, const TensorMap& map, int batch, int first, int k, Barrier landed) {
        const int line = blockIdx.x % Blocks * (panelSide / Blocks);
#pragma unroll
        for (int done = 0; done < Side::block; done += panelSide) {
            fetchBox<Blocks>(to + (done + line) * lineBytes, map, Side::alongK ? k : first + done, (Side::alongK ? first + done : k) + line, batch, landed);
        }
    }

    static FB_FUNCTION void fetch(const TensorMap& a, const TensorMap& b) {
        Ring ring;
        forEachTile([&](u32 number, u32) {
            const auto [batch, firstRow, firstColumn] = tileAt(number);
#pragma unroll 1
            for (int k = 0; k < length; k += panelSide, ring.advance()) {
                multiplied(ring.stage).await(ring.parity ^ 1);
                fetched(ring.stage).arriveExpecting(stageBytes);
                fetchSide<A, 1>(stageAt(ring.stage), a, Shape::isABatched ? batch : 0, firstRow, k, fetched(ring.stage));
                fetchSide<B, cluster>(stageAt(ring.stage) + groups * panelBytes, b, Shape::isBBatched ? batch : 0, firstColumn, k, fetched(ring.stage));
            }
        });
        // The other block still signals to this one's barriers, which must last until then.
        for (int stage = 0; cluster > 1 && stage < stages; ++stage, ring.advance()) {
            multiplied(ring.stage).await(ring.parity ^ 1);
        }
    }

    static FB_FUNCTION void release(u32 stage) {
        if (const u32 lane = threadIdx.x % 32; lane < cluster) {
            cluster == 1 ? multiplied(stage).arrive() : multiplied(stage).arriveInBlock(lane);
        }
    }

    using TileSums = float[B::block / 8][4];

    // The compiler does not know that wgmma goes on using its registers.
    static FB_FUNCTION void pin(TileSums& sums) {
#pragma unroll
        for (int i = 0; i < B::block / 2; ++i) {
            asm volatile("" : "+f"(sums[i / 4][i % 4])::"memory");
        }
    }

    // One chunk is always under way while the next is awaited.
    template <class Work> static FB_FUNCTION void addChunks(TileSums& sums, u32 group, Ring& ring, Work halfway) {
        u32 earlier = 0;
        pin(sums);
#pragma unroll 1
        for (int chunk = 0; chunk < chunks; ++chunk, earlier = ring.stage, ring.advance()) {
            const u64 a = A::describe(stageAt(ring.stage) + group * panelBytes), b = B::describe(stageAt(ring.stage) + groups * panelBytes);
            fetched(ring.stage).await(ring.parity);
            asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
#pragma unroll
            for (int k = 0; k < panelSide; k += 16) {
                const u64 left = a + A::distanceTo(0, k);
                constexpr int width = Shape::instructionColumns, rest = B::block % width;
#pragma unroll
                for (int done = 0; done + width <= B::block; done += width) {
                    startMultiplyAdd<T, width, !A::alongK, !B::alongK>(sums + done / 8, left, b + B::distanceTo(done, k), chunk > 0 || k > 0);
                }
                if constexpr (rest > 0) {
                    startMultiplyAdd<T, rest, !A::alongK, !B::alongK>(sums + (B::block - rest) / 8, left, b + B::distanceTo(B::block - rest, k), chunk > 0 || k > 0);
                }
            }
            asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 1;" ::: "memory");
            if (chunk > 0) {
                release(earlier);
            }
            if (parts > 1 && chunk == (chunks - 1) / 2) {
                halfway();
            }
        }
        asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");
        pin(sums);
        release(earlier);
    }

    // A lane has two neighbouring elements of the bias. All shuffles come first, so that they are in flight together.
    static FB_FUNCTION void addBias(float (*sums)[4], Packed<T, 2> bias) {
        Packed<T, 2> added[panelSide / 8];
#pragma unroll
        for (int j = 0; j < panelSide / 8; ++j) {
            added[j].all.word[0] = __shfl_sync(0xffffffff, bias.all.word[0], j * 4 + threadIdx.x % 4);
        }
#pragma unroll
        for (int i = 0; i < panelSide / 2; ++i) {
            sums[i / 4][i % 4] += added[i / 4][i % 2];
        }
    }

    // A lane's share of one panel of the result, in pairs of rounded elements.
    struct Panel {
        u32 words[panelSide / 16][4];

        FB_FUNCTION void round(float (*sums)[4], Packed<T, 2> bias) {
            if constexpr (Shape::hasBias) {
                addBias(sums, bias);
            }
#pragma unroll
            for (int i = 0; i < panelSide / 4; ++i) {
                words[i / 4][i % 4] = packPair<T>(sums[i / 2][i % 2 * 2], sums[i / 2][i % 2 * 2 + 1]);
            }
        }

        FB_FUNCTION void store(u32 to) const {
            const u32 lane = threadIdx.x % 32, line = threadIdx.x / 32 % 4 * 16 + lane % 16;
#pragma unroll
            for (int j = 0; j < panelSide / 16; ++j) {
                asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(to + placeInPanel(line, 2 * j + lane / 16)),
                             "r"(words[j][0]), "r"(words[j][1]), "r"(words[j][2]), "r"(words[j][3]) : "memory");
            }
        }
    };

    // `panelAt` gives each Panel of the part.
    template <class Source> static FB_FUNCTION void handOver(u32 group, u32 parity, Source panelAt) {
        resultRead(group).await(parity ^ 1);
#pragma unroll
        for (int panel = 0; panel < panelsInPart; ++panel) {
            panelAt(panel).store(resultAt(group, panel));
        }
        resultFilled(group).arrive();
    }

    // Of the result's barriers, which pass a phase for each part.
    static FB_FUNCTION u32 parityOf(u32 part, u32 tileParity) { return parts == 1 ? tileParity : part; }

    static FB_FUNCTION void multiply(u32 group, const T* bias) {
        Ring ring;
        TileSums sums = {};
        Panel held[panelsInPart] = {};
        bool isHolding = false;
        const auto handOverHeld = [&] {
            if (isHolding) {
                handOver(group, 1, [&](int panel) { return held[panel]; });
            }
        };
        forEachTile([&](u32 number, u32 parity) {
            Packed<T, 2> ownBias[panels] = {};
#pragma unroll
            for (int panel = 0; Shape::hasBias && panel < panels; ++panel) {
                if (const int column = tileAt(number).firstColumn + panel * panelSide + threadIdx.x % 32 * 2; columns % B::block == 0 || column < columns) {
                    ownBias[panel].load(bias + column);
                }
            }
            addChunks(sums, group, ring, handOverHeld);
            const auto rounded = [&](int panel) {
                Panel result;
                result.round(sums + panel * panelSide / 8, ownBias[panel]);
                return result;
            };
            handOver(group, parityOf(0, parity), rounded);
#pragma unroll
            for (int panel = panelsInPart; panel < panels; ++panel) {
                held[panel - panelsInPart] = rounded(panel);
            }
            isHolding = parts > 1;
        });
        handOverHeld();
    }

    // A warp has the same patches in every part, so it never skips a phase of a barrier that it awaits.
    template <class Work> static FB_FUNCTION void forEachPatch(u32 warp, u32 number, u32 parity, Work work) {
        const Tile tile = tileAt(number);
#pragma unroll 1
        for (u32 part = 0; part < parts; ++part) {
#pragma unroll 1
            for (u32 patch = warp; patch < groups * patchesInGroup; patch += epilogueWarps) {
                const u32 group = patch / patchesInGroup, panel = patch % panelsInPart, line = patch % patchesInGroup / panelsInPart * patchRows;
                work(Patch<T>{tile.batch, int(tile.firstRow + group * panelSide + line), int(tile.firstColumn + (part * panelsInPart + panel) * panelSide),
                              resultAt(group, panel) + line * lineBytes, resultFilled(group), parityOf(part, parity)}, group);
            }
        }
    }

    // These few warps cannot hide the memory's latency, so they ask for their operands a tile ahead.
    template <class Prefetch, class Epilogue> static FB_FUNCTION void finish(u32 warp, Prefetch prefetch, Epilogue epilogue) {
        const auto prefetchFor = [&](u32 number) {
            if (number < tiles) {
                forEachPatch(warp, number, 0, [&](const Patch<T>& patch, u32) { prefetch(patch); });
            }
        };
        prefetchFor(blockIdx.x / cluster);
        forEachTile([&](u32 number, u32 parity) {
            prefetchFor(number + gridDim.x / cluster);
            forEachPatch(warp, number, parity, [&](const Patch<T>& patch, u32 group) {
                epilogue(patch);
                resultRead(group).arrive();
            });
        });
    }

    static FB_FUNCTION void prepare(const TensorMap& a, const TensorMap& b) {
        if (threadIdx.x == 0) {
            asm volatile("prefetch.tensormap [%0]; prefetch.tensormap [%1];" ::"l"(&a), "l"(&b) : "memory");
            for (int stage = 0; stage < stages; ++stage) {
                fetched(stage).initialize(1);
                multiplied(stage).initialize(4 * groups * cluster);
            }
            for (int group = 0; group < groups; ++group) {
                resultFilled(group).initialize(128);
                resultRead(group).initialize(32 * patchesInGroup);
            }
            asm volatile("fence.mbarrier_init.release.cluster; fence.proxy.async.shared::cta;" ::: "memory");
        }
        __syncthreads();
        if constexpr (cluster > 1) {
            asm volatile("barrier.cluster.arrive.relaxed.aligned; barrier.cluster.wait.aligned;" ::: "memory");
        }
    }

    // The epilogue must await each Patch that it is given.
    template <class Prefetch, class Epilogue>
    static FB_FUNCTION void run(const TensorMap& a, const TensorMap& b, const T* bias, Prefetch prefetch, Epilogue epilogue) {
        const u32 warp = __shfl_sync(0xffffffff, threadIdx.x / 32, 0); // Then the compiler knows it for uniform.
        if (warp < 4 * groups) {
            takeRegisters<Shape::multiplyingRegisters, Shape::registersAtLaunch>();
            multiply(warp / 4, bias);
            admitNextLaunch(); // Any earlier, its blocks would crowd onto the multiprocessors that have no tile.
        } else if (epilogueWarps % 4 == 0 && warp >= fetchingWarp) {
            takeRegisters<Shape::fetchingRegisters, Shape::registersAtLaunch>();
            if (threadIdx.x == 32 * fetchingWarp) {
                fetch(a, b);
            }
        } else {
            takeRegisters<Shape::epilogueRegisters, Shape::registersAtLaunch>();
            if (epilogueWarps % 4 == 0 || warp < fetchingWarp) {
                finish(warp - 4 * groups, prefetch, epilogue);
            } else if (threadIdx.x == 32 * fetchingWarp) {
                fetch(a, b);
            }
        }
    }
};

} // namespace fb
