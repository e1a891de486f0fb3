/* Registers all that LLVM's ORC or MCJIT compiles with libjitreg. Use it in place of LLVM's own
 * support for debuggers, or they get each object twice.
 *
 *	auto jit = cantFail(LLJITBuilder().create());
 *	cantFail(jitreg::attach(*jit));
 *
 * The code must run in this process. An object that libjitreg refuses runs all the same, and the
 * reason goes to stderr. Written for LLVM 19 and C++17. */
#ifndef JITREG_ORC_H
#define JITREG_ORC_H

#include <jitreg.h>

#include <llvm/ExecutionEngine/JITEventListener.h>
#include <llvm/ExecutionEngine/Orc/LLJIT.h>
#include <llvm/ExecutionEngine/Orc/ObjectLinkingLayer.h>
#include <llvm/ExecutionEngine/Orc/RTDyldObjectLinkingLayer.h>
#include <llvm/Object/ELF.h>

#include <list>
#include <map>
#include <mutex>
#include <string>

namespace jitreg
{

/* Registered objects by their owner. Each is kept, since its address is its name. */
class Objects
{
public:
	void add(uint64_t owner, std::string elf)
	{
		std::lock_guard<std::mutex> guard(lock);
		const std::string &kept = owned[owner].emplace_back(std::move(elf));

		if (jitreg_add_object(kept.data(), kept.size()))
			llvm::errs() << jitreg_last_error() << '\n';
	}

	void remove(uint64_t owner)
	{
		std::lock_guard<std::mutex> guard(lock);

		for (const std::string &elf : owned[owner])
			jitreg_remove_object(elf.data());
		owned.erase(owner);
	}

	void transfer(uint64_t to, uint64_t from)
	{
		std::lock_guard<std::mutex> guard(lock);

		owned[to].splice(owned[to].end(), owned[from]);
		owned.erase(from);
	}

private:
	std::mutex lock;
	std::map<uint64_t, std::list<std::string>> owned;
};

/* For RTDyldObjectLinkingLayer and MCJIT. */
class Listener : public llvm::JITEventListener
{
public:
	/* It is never destroyed, since a JIT may be freed at exit. */
	static Listener &instance()
	{
		static Listener *listener = new Listener;

		return *listener;
	}

	void notifyObjectLoaded(ObjectKey key, const llvm::object::ObjectFile &object,
				const llvm::RuntimeDyld::LoadedObjectInfo &loaded) override
	{
		auto placed = loaded.getObjectForDebug(object);

		if (placed.getBinary())
			objects.add(key, placed.getBinary()->getData().str());
	}

	void notifyFreeingObject(ObjectKey key) override
	{
		objects.remove(key);
	}

private:
	Objects objects;
};

/* For ObjectLinkingLayer, which uses JITLink. */
class Plugin : public llvm::orc::ObjectLinkingLayer::Plugin
{
	using Task = llvm::orc::MaterializationResponsibility;
	using Graph = llvm::jitlink::LinkGraph;
	using Key = llvm::orc::ResourceKey;

public:
	void notifyMaterializing(Task &task, Graph &, llvm::jitlink::JITLinkContext &,
				 llvm::MemoryBufferRef input) override
	{
		std::lock_guard<std::mutex> guard(lock);

		linking[&task] = input.getBuffer().str();
	}

	void modifyPassConfig(Task &task, Graph &,
			      llvm::jitlink::PassConfiguration &passes) override
	{
		passes.PostAllocationPasses.push_back([this, &task](Graph &graph) {
			std::lock_guard<std::mutex> guard(lock);

			place_sections(linking[&task], graph);
			return llvm::Error::success();
		});
	}

	llvm::Error notifyEmitted(Task &task) override
	{
		std::string elf = take(task);

		return task.withResourceKeyDo([&](Key key) {
			if (!elf.empty())
				objects.add(key, std::move(elf));
		});
	}

	llvm::Error notifyFailed(Task &task) override
	{
		take(task);
		return llvm::Error::success();
	}

	llvm::Error notifyRemovingResources(llvm::orc::JITDylib &, Key key) override
	{
		objects.remove(key);
		return llvm::Error::success();
	}

	void notifyTransferringResources(llvm::orc::JITDylib &, Key to, Key from) override
	{
		objects.transfer(to, from);
	}

private:
	std::string take(Task &task)
	{
		std::lock_guard<std::mutex> guard(lock);
		auto node = linking.extract(&task);

		return node ? std::move(node.mapped()) : std::string();
	}

	/* JITLink joins sections of one name, so those get no address. An object that is left with
	 * no code is emptied, as is a graph that was never an object. */
	static void place_sections(std::string &elf, Graph &graph)
	{
		using namespace llvm;
		auto file = expectedToOptional(object::ELF64LEFile::create(elf));
		auto headers = file ? expectedToOptional(file->sections()) : std::nullopt;
		std::map<StringRef, std::vector<const object::ELF64LE::Shdr *>> by_name;
		bool has_code = false;

		for (const auto &header : headers.value_or(object::ELF64LE::ShdrRange()))
			if (auto name = expectedToOptional(file->getSectionName(header)))
				by_name[*name].push_back(&header);
		for (const auto &[name, same] : by_name) {
			jitlink::Section *section = graph.findSectionByName(name);

			if (!section || section->empty() || same.size() > 1 ||
			    !(same[0]->sh_flags & ELF::SHF_ALLOC))
				continue;
			const_cast<object::ELF64LE::Shdr *>(same[0])->sh_addr =
				jitlink::SectionRange(*section).getStart().getValue();
			has_code |= (same[0]->sh_flags & ELF::SHF_EXECINSTR) && same[0]->sh_size;
		}
		if (!has_code)
			elf.clear();
	}

	std::mutex lock;
	std::map<Task *, std::string> linking;
	Objects objects;
};

/* Call before the first module is added. */
inline llvm::Error attach(llvm::orc::ObjectLayer &layer)
{
	if (auto *linker = llvm::dyn_cast<llvm::orc::ObjectLinkingLayer>(&layer))
		linker->addPlugin(std::make_shared<Plugin>());
	else if (auto *loader = llvm::dyn_cast<llvm::orc::RTDyldObjectLinkingLayer>(&layer))
		loader->registerJITEventListener(Listener::instance());
	else
		return llvm::createStringError(
			"jitreg::attach: the object layer is neither an "
			"ObjectLinkingLayer nor an RTDyldObjectLinkingLayer");
	return llvm::Error::success();
}

inline llvm::Error attach(llvm::orc::LLJIT &jit)
{
	return attach(jit.getObjLinkingLayer());
}

} // namespace jitreg

#endif
