<author lang="en">
	<documents>
		<document><![CDATA[That Cowboys defense couldn't stop a parked car]]></document>
		<document><![CDATA[Dude, gas is under two bucks in Missouri]]></document>
		<document><![CDATA[My March Madness bracket lasted four hours]]></document>
		<document><![CDATA[Congress is on recess again, must be nice]]></document>
		<document><![CDATA[Smoked a brisket for fourteen hours. Worth it, man]]></document>
		<document><![CDATA[The Lakers need to trade everybody]]></document>
		<document><![CDATA[Road trip from Denver to Vegas with my bros]]></document>
	</documents>
</author>
